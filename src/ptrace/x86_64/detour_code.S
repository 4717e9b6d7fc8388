/* The code of ptrace/detour.h for 64-bit and 32-bit threads. It is data here, and runs only as a
 * copy in another process. */
#include "ptrace/detour_layout.h"

#define SIG_SETMASK 2
#define ALL_VECTORS 0x800ff /* x87 to AVX-512, and APX; no function changes the others */
#define SAVED_END (FRAME_SAVED + 8 * SAVED_WORDS)

    .section .rodata
    .balign 8
    .globl detour_code_64
detour_code_64:
    .ascii "wickcode"
    .short end_64 - detour_code_64, step_return_64 - detour_code_64
    .short system_call_64 - detour_code_64, function_call_64 - detour_code_64

spin_64:
    dec %rsi
    jnz spin_64
    jmp system_call_64

/* The stack pointer is at the step that is being made. */
next_step_64:
    add $STEP_BYTES, %rsp
    mov STEP_NUMBER(%rsp), %rax
    mov STEP_ARGUMENTS(%rsp), %rdi
    mov STEP_ARGUMENTS + 8(%rsp), %rsi
    mov STEP_ARGUMENTS + 16(%rsp), %rdx
    mov STEP_ARGUMENTS + 24(%rsp), %r10
    mov STEP_ARGUMENTS + 32(%rsp), %r8
    mov STEP_ARGUMENTS + 40(%rsp), %r9
    syscall
step_return_64:
    mov STEP_FRAME(%rsp), %rbx
    test %rax, %rax
    js 1f
    mov STEP_COUNTED_BITS(%rsp), %rcx
    and %rax, %rcx
    add %rcx, FRAME_TOTAL(%rbx)
1:  cmp STEP_WANTED(%rsp), %rax
    je next_step_64
    test %rax, %rax
    cmovz STEP_IF_ZERO(%rsp), %rax
    cmpq $0, FRAME_TOTAL(%rbx)
    cmovnz FRAME_TOTAL(%rbx), %rax
    mov %rax, SAVED_END - 24(%rbx)
    mov %rbx, %rsp
    jmp way_back_64

/* rbx is the frame, r11 the function, and the stack pointer is at the area for vector registers.
 * rcx says whether the CPU has xsave. */
function_call_64:
    mov %rcx, VECTOR_AREA_BYTES - 8(%rsp)
    mov $ALL_VECTORS, %eax
    xor %edx, %edx
    fxsave64 (%rsp)
    jrcxz 1f
    xsave64 (%rsp)
1:  call *%r11
    mov %rax, FRAME_TOTAL(%rbx)
    mov VECTOR_AREA_BYTES - 8(%rsp), %rcx
    mov $ALL_VECTORS, %eax
    xor %edx, %edx
    fxrstor64 (%rsp)
    jrcxz 1f
    xrstor64 (%rsp)
1:  mov FRAME_ERRNO_ADDRESS(%rbx), %rcx
    mov FRAME_ERRNO(%rbx), %eax
    mov %eax, (%rcx)
    mov %rbx, %rsp
    mov $39, %eax /* getpid, at which the tracer sees that the function has returned */

/* From here on, the stack pointer is at the frame. */
system_call_64:
    syscall
    mov $14, %eax /* rt_sigprocmask */
    mov $SIG_SETMASK, %edi
    lea FRAME_MASK(%rsp), %rsi
    xor %edx, %edx
    mov $8, %r10d
    syscall
way_back_64:
    add $FRAME_SAVED, %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbx, rax
    pop %\register
    .endr
    popf
    ret $FRAME_GAP
    .balign 8
end_64:

    .code32
    .globl detour_code_32
detour_code_32:
    .ascii "wickcode"
    .short end_32 - detour_code_32, step_return_32 - detour_code_32
    .short system_call_32 - detour_code_32, 0

spin_32:
    dec %ecx
    jnz spin_32
    jmp system_call_32

next_step_32:
    add $STEP_BYTES, %esp
    mov STEP_NUMBER(%esp), %eax
    mov STEP_ARGUMENTS(%esp), %ebx
    mov STEP_ARGUMENTS + 8(%esp), %ecx
    mov STEP_ARGUMENTS + 16(%esp), %edx
    mov STEP_ARGUMENTS + 24(%esp), %esi
    mov STEP_ARGUMENTS + 32(%esp), %edi
    mov STEP_ARGUMENTS + 40(%esp), %ebp
    int $0x80
step_return_32:
    mov STEP_FRAME(%esp), %ebx
    test %eax, %eax
    js 1f
    mov STEP_COUNTED_BITS(%esp), %ecx
    and %eax, %ecx
    add %ecx, FRAME_TOTAL(%ebx)
1:  cmp STEP_WANTED(%esp), %eax
    je next_step_32
    test %eax, %eax
    cmovz STEP_IF_ZERO(%esp), %eax
    cmpl $0, FRAME_TOTAL(%ebx)
    cmovnz FRAME_TOTAL(%ebx), %eax
    mov %eax, SAVED_END - 12(%ebx)
    mov %ebx, %esp
    jmp way_back_32

system_call_32:
    int $0x80
    mov $175, %eax /* rt_sigprocmask */
    mov $SIG_SETMASK, %ebx
    lea FRAME_MASK(%esp), %ecx
    xor %edx, %edx
    mov $8, %esi
    int $0x80
way_back_32:
    add $SAVED_END - 36, %esp
    .irp register, ebp, edi, esi, edx, ecx, ebx, eax
    pop %\register
    .endr
    popf
    ret $FRAME_GAP
    .balign 8
end_32:

    .section .note.GNU-stack, "", @progbits
