/* The offsets in struct detour_frame and struct detour_step, for the assembly code. */
#ifndef WICK_PTRACE_DETOUR_LAYOUT_H
#define WICK_PTRACE_DETOUR_LAYOUT_H

#define FRAME_TOTAL 0
#define FRAME_MASK 8
#define FRAME_ERRNO_ADDRESS 16
#define FRAME_ERRNO 24
#define FRAME_SAVED 48

#ifdef __x86_64__
#define SAVED_WORDS 12
#define VECTOR_AREA_BYTES 2816
#define SYSCALL_CODE_BYTES 2
#else
#define SAVED_WORDS 24
#define VECTOR_AREA_BYTES 576
#define SYSCALL_CODE_BYTES 4
#endif

/* A frame ends this far below the thread's stack pointer, clear of any red zone. */
#define FRAME_GAP 128

#define STEP_NUMBER 0
#define STEP_ARGUMENTS 8
#define STEP_WANTED 56
#define STEP_COUNTED_BITS 64
#define STEP_IF_ZERO 72
#define STEP_FRAME 80
#define STEP_BYTES 96

#endif
