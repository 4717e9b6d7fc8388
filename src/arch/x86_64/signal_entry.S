#include "arch/signal_entry.h"

#include <sys/syscall.h>

        .text
        .globl  signal_entry
        .hidden signal_entry
        .type   signal_entry, @function
signal_entry:
        .cfi_startproc
        endbr64
        /* Not even a push here: the stack may have room for the kernel's frame alone. */
        lea     8(%rsp), %rax
        cmp     %rax, %rdx
        jne     on_chained_signal
        cmp     $SPARE_SIGNAL_NUMBER, %edi
        je      1f
        cmp     host_signals(%rip), %edi
        jne     on_signal
1:      mov     current_thread@gottpoff(%rip), %rax
        mov     %fs:(%rax), %rax
        test    %rax, %rax
        jz      on_signal
        mov     %rax, %r8
        sub     %rsp, %r8
        cmp     $SIGNAL_STACK_BYTES, %r8
        jb      on_signal
        mov     %rsp, -16(%rax)
        lea     -16(%rax), %rsp
        .cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8 /* CFA = *rsp + 8 */
        call    on_signal
        mov     (%rsp), %rsp
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   signal_entry, . - signal_entry

        .globl  enter_host_handler
        .hidden enter_host_handler
        .type   enter_host_handler, @function
enter_host_handler: /* rdi signal, rsi info, rdx context, rcx handler, r8 frame, r9 mask */
        .cfi_startproc
        mov     %r8, %rsp
        /* sigreturn restores every register, so all are free. */
        mov     %edi, %ebx
        mov     %rsi, %r12
        mov     %rdx, %r13
        mov     %rcx, %r14
        mov     %r9, -8(%rsp)
        mov     $2, %edi /* SIG_SETMASK */
        lea     -8(%rsp), %rsi
        xor     %edx, %edx
        mov     $8, %r10d
        mov     $SYS_rt_sigprocmask, %eax
        syscall
        .globl  host_handler_unmasked
        .hidden host_handler_unmasked
host_handler_unmasked:
        mov     %ebx, %edi
        mov     %r12, %rsi
        mov     %r13, %rdx
        xor     %eax, %eax
        jmp     *%r14
        .cfi_endproc
        .size   enter_host_handler, . - enter_host_handler

        .globl  call_on_stack
        .hidden call_on_stack
        .type   call_on_stack, @function
call_on_stack: /* rdi argument, rsi function, rdx top */
        .cfi_startproc
        mov     %rsp, -16(%rdx)
        lea     -16(%rdx), %rsp
        .cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8 /* CFA = *rsp + 8 */
        call    *%rsi
        mov     (%rsp), %rsp
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   call_on_stack, . - call_on_stack

        .section .note.GNU-stack, "", @progbits
