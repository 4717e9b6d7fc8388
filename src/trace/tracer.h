/* Samples one process without perf events or a library in it. Each of its threads gets a CPU timer,
 * whose signal stops it for a thread of ours, which copies its stack and withholds the signal. Such
 * a timer fires on the way back to user mode, so it ends no call early.
 *
 * That thread lets go by ending, which wakes nobody. It does so at an exec and at a stop signal, so
 * that rights and job control are the kernel's as ever. It follows no fork. */
#ifndef WICK_TRACE_TRACER_H
#define WICK_TRACE_TRACER_H

#include "common/error.h"
#include "registers.h"
#include "util/vector.h"

#include <sys/types.h>

struct traced_event {
    enum { TRACED_SAMPLE, TRACED_LOSS, TRACED_THREAD_END } kind;
    pid_t tid;
    int64_t time_ns, weight_ns;
    int64_t cpu_ns; /* the thread's, since it got its timer */
    struct registers registers;
    uint8_t *stack; /* from the stack pointer up, for the receiver to free */
    size_t stack_size;
};
typedef VECTOR(struct traced_event) traced_events;

enum tracer_state {
    TRACER_RUNNING,
    TRACER_SAW_EXEC,
    TRACER_SAW_STOP,
    TRACER_REFUSED, /* by a seccomp filter, or a limit on timers */
    TRACER_DONE,
};

/* Fails if this machine cannot trace timers harmlessly. */
int tracer_check(struct error *error);

struct tracer *tracer_new(pid_t pid, int64_t interval_ns);

/* Also again, once it has let go. The error is empty if the process has gone. */
int tracer_start(struct tracer *tracer, struct error *error);

/* Exchanges an empty list for what has happened. Nothing follows a state other than running. */
enum tracer_state tracer_take(struct tracer *tracer, traced_events *events);

/* The first asks it to delete its timers and let go, and the second also waits for that. */
void tracer_ask_to_stop(struct tracer *tracer);
void tracer_stop(struct tracer *tracer);

void tracer_free(struct tracer *tracer);

#endif
