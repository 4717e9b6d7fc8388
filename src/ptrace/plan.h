/* The steps that finish a call which a stop has ended early. */
#ifndef WICK_PTRACE_PLAN_H
#define WICK_PTRACE_PLAN_H

#include "ptrace/detour.h"
#include "ptrace/sleep.h"

struct plan {
    struct detour detour;
    struct system_call call;
    long result;                      /* what the call has moved, or how it was interrupted */
    bool has_moved;                   /* since its deadline was set */
    const struct thread_sleep *sleep; /* that the stop has ended, or NULL if none was seen */
    struct detour_step steps[3];
    size_t step_count;
};

/* Adds a step whose result counts. The series goes on only if it returns `wanted`. */
enum { LAST_STEP = INT32_MIN };
void plan_add(struct plan *plan, struct system_call call, int64_t wanted);

/* What is left of a timeout that began with the call. Once a call has a deadline, it keeps it. */
int64_t plan_remaining_ns(struct plan *plan, int64_t timeout_ns);

/* Returns the address of a timespec on the thread's stack. */
uint64_t plan_push_time(struct plan *plan, int64_t ns);

/* Sends the thread to the first step. `back` is the state with which the detour began. */
bool plan_commit(struct plan *plan, const cpu_state *back);

/* Each adds steps if the call is of its kind, and needs them. */
void plan_timeout(struct plan *plan);
void plan_transfer(struct plan *plan);

#endif
