/* The code of ptrace/detour.h. It is data here, and runs only as a copy in another process. */
#include "ptrace/detour_layout.h"

#define SIG_SETMASK 2

    .section .rodata
    .balign 8
    .globl detour_code_64
detour_code_64:
    .ascii "wickcode"
    .short end - detour_code_64, step_return - detour_code_64
    .short system_call - detour_code_64, function_call - detour_code_64

spin:
    subs x1, x1, 1
    b.ne spin
    b system_call

/* The stack pointer is at the step that is being made. */
next_step:
    add sp, sp, STEP_BYTES
    ldr x8, [sp, STEP_NUMBER]
    ldp x0, x1, [sp, STEP_ARGUMENTS]
    ldp x2, x3, [sp, STEP_ARGUMENTS + 16]
    ldp x4, x5, [sp, STEP_ARGUMENTS + 32]
    svc 0
step_return:
    ldp x1, x2, [sp, STEP_WANTED] /* and the counted bits */
    ldp x3, x4, [sp, STEP_IF_ZERO] /* and the frame */
    ldr x5, [x4, FRAME_TOTAL]
    and x2, x2, x0
    bic x2, x2, x0, asr 63
    add x5, x5, x2
    str x5, [x4, FRAME_TOTAL]
    cmp x0, x1
    b.eq next_step
    cmp x0, 0
    csel x0, x3, x0, eq
    cmp x5, 0
    csel x0, x5, x0, ne
    str x0, [x4, FRAME_SAVED]
    mov sp, x4
    b way_back

    .macro vectors operation
    mov x9, sp
    .irp four, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, \
               v16.2d-v19.2d, v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d
    \operation {\four}, [x9], 64
    .endr
    .endm

/* x19 is the frame, x16 the function, and the stack pointer is at the area for vector registers. */
function_call:
    vectors st1
    mrs x10, fpsr
    str x10, [x9]
    blr x16
    str x0, [x19, FRAME_TOTAL]
    vectors ld1
    ldr x10, [x9]
    msr fpsr, x10
    ldp x0, x1, [x19, FRAME_ERRNO_ADDRESS] /* and errno */
    str w1, [x0]
    mov sp, x19
    mov x8, 172 /* getpid, at which the tracer sees that the function has returned */

/* From here on, the stack pointer is at the frame. */
system_call:
    svc 0
    mov x8, 135 /* rt_sigprocmask */
    mov x0, SIG_SETMASK
    add x1, sp, FRAME_MASK
    mov x2, 0
    mov x3, 8
    svc 0

/* No jump can leave every register as it was, so this spends x18, which compilers use last. */
way_back:
    ldp x0, x18, [sp, FRAME_SAVED + 8 * 22]
    msr nzcv, x0
    ldp x0, x1, [sp, FRAME_SAVED]
    ldp x2, x3, [sp, FRAME_SAVED + 8 * 2]
    ldp x4, x5, [sp, FRAME_SAVED + 8 * 4]
    ldp x6, x7, [sp, FRAME_SAVED + 8 * 6]
    ldp x8, x9, [sp, FRAME_SAVED + 8 * 8]
    ldp x10, x11, [sp, FRAME_SAVED + 8 * 10]
    ldp x12, x13, [sp, FRAME_SAVED + 8 * 12]
    ldp x14, x15, [sp, FRAME_SAVED + 8 * 14]
    ldp x16, x17, [sp, FRAME_SAVED + 8 * 16]
    ldp x19, x30, [sp, FRAME_SAVED + 8 * 19]
    add sp, sp, FRAME_SAVED + 8 * SAVED_WORDS + FRAME_GAP
    ret x18 /* unlike a jump, it needs no landing pad */
    .balign 8
end:

    .section .note.GNU-stack, "", %progbits
