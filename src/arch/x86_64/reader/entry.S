/* The reader process starts here, and leaves the kernel's stack for one of its own. */
#include <sys/syscall.h>

#define STACK_BYTES (1 << 20)

        .text
        .globl  _start, reader_return_from_signal
_start:
        mov     %rsp, %rdi
        lea     stack + STACK_BYTES(%rip), %rsp
        xor     %ebp, %ebp
        call    reader_main

reader_return_from_signal:
        mov     $SYS_rt_sigreturn, %eax
        syscall

        .local  stack
        .comm   stack, STACK_BYTES, 64
        .section .note.GNU-stack, "", @progbits
