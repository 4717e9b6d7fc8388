/* What a tracer has to tell. */
#ifndef WICK_TRACE_EVENTS_H
#define WICK_TRACE_EVENTS_H

#include "common/macros.h"
#include "registers.h"
#include "util/vector.h"

#include <stdbool.h>
#include <sys/types.h>

struct traced_event {
    enum { TRACED_SAMPLE, TRACED_LOSS, TRACED_THREAD_END } kind;
    pid_t tid;
    int64_t time_ns, weight_ns;
    int64_t cpu_ns; /* the thread's, since it got its timer */
    struct registers registers;
    bool is_32_bit;
    uint8_t *stack; /* from the stack pointer up, for the receiver to free */
    size_t stack_size;
    size_t chain_count; /* the last words of those bytes are no stack: see wire/frame_chain.h */
};
typedef VECTOR(struct traced_event) traced_events;

/* Where perf events see only user mode, timers add the rest. */
enum trace_scope { TRACE_ALL_TIME, TRACE_KERNEL_TIME };

/* What a process's signals and new threads may cost it before the tracer lets go. */
#define TRACER_CREDIT_NS (20 * NS_PER_MS)

enum tracer_state {
    TRACER_RUNNING,
    TRACER_SAW_EXEC,
    TRACER_SAW_STOP,
    TRACER_REFUSED, /* by a seccomp filter, or a limit on timers */
    TRACER_OVER_BUDGET,
    TRACER_DONE,
};

#endif
