/* The reader process starts here, and leaves the kernel's stack for one of its own. */
#include <sys/syscall.h>

#define STACK_BYTES (1 << 20)

        .text
        .globl  _start, reader_return_from_signal
_start:
        mov     x0, sp
        adrp    x1, stack + STACK_BYTES
        add     x1, x1, :lo12:stack + STACK_BYTES
        mov     sp, x1
        mov     x29, #0
        bl      reader_main

reader_return_from_signal:
        mov     x8, #SYS_rt_sigreturn
        svc     #0

        .local  stack
        .comm   stack, STACK_BYTES, 64
        .section .note.GNU-stack, "", %progbits
