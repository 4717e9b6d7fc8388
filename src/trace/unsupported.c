/* Stands in for the rest of this folder on a CPU for which it is not written. */
#include "trace/tracer.h"

int tracer_check(struct error *error)
{
    return fail(error, "wick traces timers on x86-64 only");
}

struct tracer *tracer_new(pid_t pid, int64_t interval_ns)
{
    return NULL;
}

int tracer_start(struct tracer *tracer, enum trace_scope scope, struct error *error)
{
    return tracer_check(error);
}

enum tracer_state tracer_take(struct tracer *tracer, traced_events *events)
{
    return TRACER_DONE;
}

void tracer_ask_to_stop(struct tracer *tracer)
{
}

void tracer_stop(struct tracer *tracer)
{
}

void tracer_free(struct tracer *tracer)
{
}
