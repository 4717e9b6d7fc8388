/* How wick changes what a stopped thread does, except at an exec. The thread is sent to a little
 * code at the end of its vDSO, with a frame on its stack from which that code puts every register
 * back. One request sets it on its way, and from then on it needs no tracer. */
#ifndef WICK_PTRACE_DETOUR_H
#define WICK_PTRACE_DETOUR_H

#include "ptrace/tracee.h"

struct detour_frame {
    uint64_t total; /* what the steps have moved, or a function's result */
    uint64_t mask;  /* the thread's own, to be restored after a borrowed call */
    uint64_t errno_address, errno_value;
    int64_t interruption, deadline_ns; /* of the call that the steps resume; only wick reads them */
    uint64_t saved[SAVED_WORDS];
};

/* One of a series of system calls that stand for one of the program's. The series ends with the
 * first that does not return `wanted`. The program then gets the total, or if that is zero the
 * step's result, with `if_zero` in place of a zero. */
struct detour_step {
    int64_t number;
    uint64_t arguments[6];
    int64_t wanted;
    uint64_t counted_bits; /* all if the result adds to the total, else none */
    int64_t if_zero;
    uint64_t frame, padding;
};

struct detour {
    const struct tracee *tracee;
    const struct detour_code *code;
    uint64_t code_address;
    uint64_t frame_address;
    uint64_t sp;          /* below all that has been pushed */
    uint64_t stack_limit; /* 0 unless the program is like Go's */
    bool has_failed;
    struct detour_frame frame; /* for the caller to fill in */
};

/* The stack pointer of the code that a detour goes back to. */
static inline uint64_t detour_own_sp(uint64_t frame_address)
{
    return frame_address + sizeof(struct detour_frame) + FRAME_GAP;
}

/* For a thread that stands at a step's system call, or just after it. Reads that step and its
 * frame, and returns false for a thread that is anywhere else. */
bool detour_find(const struct tracee *tracee, uint64_t pc, uint64_t sp, struct detour_step *step,
                 struct detour_frame *frame);

/* Replaces the place of a thread that sleeps in a step by that of the program's own call. */
void detour_see_through(pid_t tid, uint64_t *pc, uint64_t *sp);

/* Plans a detour that ends with these registers. */
void detour_begin(struct detour *detour, const struct tracee *tracee, const cpu_state *back);

/* Copies bytes to the thread's stack, and returns their address. */
uint64_t detour_push(struct detour *detour, const void *bytes, size_t size);

/* The same for words as long as the thread's pointers. */
uint64_t detour_push_words(struct detour *detour, const uint64_t *words, size_t count);

/* Writes the frame, and gives the thread these registers. Returns false, with the thread as it was,
 * if anything has failed since the beginning. */
bool detour_commit(struct detour *detour, const cpu_state *state);

#endif
