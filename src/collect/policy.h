/* Chooses how a process is sampled, and says why. This is the only place where that is decided.
 * It is a pure function of its arguments, and makes no system call. */
#ifndef WICK_COLLECT_POLICY_H
#define WICK_COLLECT_POLICY_H

#include "common/options.h"

#include <sys/types.h>

enum method {
    METHOD_NONE, /* only the process's clock is read */

    /* The library is on its way into the process: */
    METHOD_AWAIT_HELLO, /* by LD_PRELOAD */
    METHOD_INJECT_AGENT,

    /* The library is in the process, and takes a sample at each tick of: */
    METHOD_PERF_TICKS,
    METHOD_THREAD_TIMERS,
    METHOD_PROCESS_TIMER,

    /* The process is sampled from outside by: */
    METHOD_PERF,
    METHOD_PERF_AND_TRACING,  /* traced timers add the time in the kernel */
    METHOD_TRACING_OVER_PERF, /* traced timers sample, and perf events only report what happens */
    METHOD_TRACING,
};

static inline bool method_is_outside(enum method method)
{
    return method >= METHOD_PERF;
}

static inline bool method_traces(enum method method)
{
    return method >= METHOD_PERF_AND_TRACING;
}

/* What a user must be told about a choice. */
enum shortfall {
    SHORTFALL_NONE,
    SHORTFALL_ALL_PERF_TICKS,  /* no host can have perf events */
    SHORTFALL_OWN_PERF_TICKS,  /* this host cannot */
    SHORTFALL_SOME_PERF_TICKS, /* some of its threads cannot */
    SHORTFALL_THREAD_TIMERS,
    SHORTFALL_REQUIRED_AGENT, /* which makes `wick attach` fail */
    SHORTFALL_OUTSIDE,        /* no process can be sampled from outside */
    SHORTFALL_PROCESS,        /* this one cannot */
    SHORTFALL_REST_OF_PROCESS,
    SHORTFALL_PERF_SAMPLES, /* traced timers stand in for perf events */
    SHORTFALL_KERNEL,       /* perf events miss the kernel in every process */
    SHORTFALL_PERF_GAP, /* perf events miss much of this process; see the method for the remedy */
};

struct choice {
    enum method method;
    enum shortfall shortfall;
    bool lacks_agent;          /* the process runs a runtime, and cannot have that one's agent */
    struct error reason;       /* for the method, as a clause */
    struct error agent_reason; /* for lacks_agent */
};

/* A permission that has not been tried counts as granted, so all zero allows everything. */
struct permission {
    bool is_denied;
    struct error why;
};

/* What the kernel allows the worker, whatever the process. */
struct permissions {
    uid_t uid;
    struct permission thread_timers;
    struct permission perf_ticks;   /* events that signal a host */
    struct permission perf_samples; /* events that copy stacks */
    struct permission tracing;
    bool perf_misses_kernel;
    bool reads_seccomp_filters;
    bool is_control_run; /* of `wick compare`, which rules out perf samples */
};

/* How the agent of a language's runtime gets into a running process. */
enum agent_route { ROUTE_NONE, ROUTE_PTRACE, ROUTE_OWN_SOCKET };

struct process_facts {
    bool has_ended;
    bool is_attaching; /* it ran before `wick attach` did, and has not been sampled yet */

    bool has_library;
    bool uses_sigurg, lacks_thread_timers;

    /* Both are false unless it has just started, in a tree that preloads the library. */
    bool may_join;
    bool may_be_debugged_soon; /* its parent did not announce it, and may be about to trace it */

    enum agent_route agent_route; /* ROUTE_NONE also where no agent is injected */
    bool needs_agent;             /* the user named it, and native frames would be of no use */

    bool is_debugged;
    unsigned hazards;    /* see trace/hazards.h */
    enum method tracing; /* the method by which it is traced now, or METHOD_NONE */

    /* While perf events sample it from outside: */
    int64_t cpu_ns, kernel_ns;
    int64_t missed_ns; /* in threads too short and stacks too deep for perf events */
    bool is_restless;  /* its events slow its many switches, could rest, and have no chosen rate */

    /* Why an attempt on this very process failed, or NULL: */
    const char *agent_refusal, *perf_refusal, *tracing_refusal;
    bool has_lost_timers; /* after tracing had begun */
};

void policy_choose(const struct process_facts *facts, const struct permissions *may,
                   const struct sampling_options *options, struct choice *choice);

/* These are the parts of policy_choose that hold for every process, so that a caller can leave out
 * work whose result would not matter. */
bool policy_uses_library(const struct sampling_options *options);
bool policy_wants_perf_ticks(const struct sampling_options *options);
bool policy_samples_launches(const struct sampling_options *options);
bool policy_needs_samples(const struct sampling_options *options); /* else tasks are a result too */
bool policy_holds_static_command(const struct sampling_options *options); /* at its exec */
bool policy_may_trace_beside_perf(const struct permissions *may,
                                  const struct sampling_options *options);
bool policy_arms_held_command(const struct permissions *may); /* before its first instruction */

#endif
