/* A process that the helper traces, and the threads that it has seized. */
#ifndef WICK_TRACE_HELPER_TRACED_PROCESS_H
#define WICK_TRACE_HELPER_TRACED_PROCESS_H

#include "common/budget.h"
#include "ptrace/sleep.h"
#include "trace/events.h"
#include "util/id_table.h"
#include "util/proc.h"
#include "wire/slowdown.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

enum { NO_TIMER = -1 };

struct traced_thread {
    uint32_t id;
    struct tracee tracee;
    struct thread_sleep sleep;
    int timer, small_copies;
    int refusals;          /* how often it could not be borrowed */
    bool is_interrupted;   /* and has not stopped yet */
    bool has_early_sample; /* for the tick that it will take next */
    int64_t ticks, start_cpu_ns, last_cpu_ns;
    struct slowdown_account slowdown;
};

struct traced_process {
    /* Only the server writes these. */
    uint32_t id;
    pid_t pid;
    int64_t interval_ns, looked_at_cpu_ns;
    int budget_ratio;
    enum trace_scope scope;
    pthread_t tracer;
    bool has_tracer, accepts_risks;

    /* The tracer sets these two before it posts the semaphore. */
    pid_t tracer_tid;
    int seize_error;
    bool begins_at_exec, is_held; /* see hold.h */
    sem_t may_go_on;
    sem_t has_seized;

    _Atomic enum tracer_state asked_state; /* with which the tracer is to end, unless running */
    atomic_bool is_look_due, has_run;      /* the server sets them, and the tracer clears them */
    atomic_bool has_more_to_do;            /* at the next look, even if the process has not run */

    pthread_mutex_t lock; /* over these three */
    enum tracer_state state;
    traced_events events;
    size_t queued_bytes;

    /* Only the tracer uses these. */
    struct tracee main_thread;
    htab_t threads;
    pid_list unarmed;         /* threads that need a timer, or another period */
    pid_list unseen;          /* threads whose turn for a look has not come yet */
    VECTOR(int) spent_timers; /* of threads that have ended, or from before the tracer let go */
    bool ignores_ticks, has_own_pids;
    bool has_been_woken; /* by a signal that it ignores */
    int refusals;        /* since a thread was last borrowed */
    int call_stops_left; /* at which the main thread's signal mask is checked */
    int64_t looks;
    int blocked_looks; /* in a row, at which it blocked the ticks */
    bool has_ticked;   /* since the last look */
    struct budget budget;
    int64_t charged_ns; /* when the budget was last charged */
    int64_t kernel_ns;  /* the process's, at the last tick */
    size_t interrupted;
    uint8_t *stack;
};

static inline int64_t thread_cpu_ns(const struct traced_thread *thread)
{
    struct schedule schedule = {0};
    proc_schedule(thread->tracee.pid, thread->tracee.tid, &schedule);
    return schedule.cpu_ns;
}

#endif
