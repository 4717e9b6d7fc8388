#include "arch/signal_entry.h"

#include <sys/syscall.h>

        .text
        .globl  signal_entry
        .hidden signal_entry
        .type   signal_entry, %function
signal_entry:
        .cfi_startproc
        hint    34 /* bti c */
        /* No stack is used before the switch: there may be room for the kernel's frame alone. */
        mov     x10, sp
        cmp     x10, x1
        b.eq    1f
        b       on_chained_signal
1:      mov     x3, x30
        adrp    x9, host_signals
        ldr     w9, [x9, :lo12:host_signals]
        mov     w11, SPARE_SIGNAL_NUMBER
        cmp     w0, w9
        ccmp    w0, w11, 4, ne
        b.ne    3f
        mrs     x9, tpidr_el0
        adrp    x11, :gottprel:current_thread
        ldr     x11, [x11, :gottprel_lo12:current_thread]
        ldr     x9, [x9, x11]
        sub     x11, x9, x10
        cmp     x11, SIGNAL_STACK_BYTES
        ccmp    x9, 0, 4, hs
        b.ne    2f
3:      b       on_signal
2:      stp     x10, x30, [x9, -16]!
        mov     sp, x9
        .cfi_undefined x30
        bl      on_signal
        ldp     x10, x30, [sp]
        mov     sp, x10
        .cfi_restore x30
        ret
        .cfi_endproc
        .size   signal_entry, . - signal_entry

        .globl  enter_host_handler
        .hidden enter_host_handler
        .type   enter_host_handler, %function
enter_host_handler: /* x0 signal, x1 info, x2 context, x3 handler, x4 frame, x5 mask, x6 restorer */
        .cfi_startproc
        /* sigreturn restores every register, so all are free. */
        mov     sp, x4
        mov     x30, x6
        mov     x19, x0
        mov     x20, x1
        mov     x21, x2
        mov     x16, x3
        str     x5, [sp, -16]!
        .cfi_adjust_cfa_offset 16
        mov     x0, 2 /* SIG_SETMASK */
        mov     x1, sp
        mov     x2, 0
        mov     x3, 8
        mov     x8, SYS_rt_sigprocmask
        svc     0
        .globl  host_handler_unmasked
        .hidden host_handler_unmasked
host_handler_unmasked:
        add     sp, sp, 16
        .cfi_adjust_cfa_offset -16
        mov     x0, x19
        mov     x1, x20
        mov     x2, x21
        br      x16
        .cfi_endproc
        .size   enter_host_handler, . - enter_host_handler

        .globl  call_on_stack
        .hidden call_on_stack
        .type   call_on_stack, %function
call_on_stack: /* x0 argument, x1 function, x2 top */
        .cfi_startproc
        mov     x10, sp
        stp     x10, x30, [x2, -16]!
        mov     sp, x2
        .cfi_undefined x30
        blr     x1
        ldp     x10, x30, [sp]
        mov     sp, x10
        .cfi_restore x30
        ret
        .cfi_endproc
        .size   call_on_stack, . - call_on_stack

        .section .note.GNU-stack, "", %progbits
