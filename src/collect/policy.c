#include "collect/policy.h"

#include "common/macros.h"
#include "trace/hazards.h"

/* Tracing has its costs, so it helps perf events only once they miss this much of a process. */
#define MIN_MISSED_NS (20 * NS_PER_MS)
enum { MAX_SEEN_PER_MISSED = 30 };

#define USER_MODE_ONLY "perf shows this user only user mode"
#define SHORT_AND_DEEP "perf events miss short threads and deep stacks"
#define RESTLESS "perf events slow frequent context switches"

/* Sets the method and the shortfall, and formats the reason as printf does. */
#define CHOOSE(choice, chosen, lack, ...)                       \
    ((choice)->method = (chosen), (choice)->shortfall = (lack), \
     fail(&(choice)->reason, __VA_ARGS__))

bool policy_uses_library(const struct sampling_options *options)
{
    return !options_need_outside(options);
}

bool policy_wants_perf_ticks(const struct sampling_options *options)
{
    return options->events.ticked != EVENT_NONE &&
           (options->engine == ENGINE_AUTO || options->engine == ENGINE_PERF);
}

bool policy_samples_launches(const struct sampling_options *options)
{
    return options->engine != ENGINE_ITIMER && !options->paused &&
           events_show_ticks(&options->events);
}

bool policy_needs_samples(const struct sampling_options *options)
{
    return !events_include(&options->events, EVENT_AWAIT) || events_show_ticks(&options->events);
}

static bool allows_tracing(const struct sampling_options *options)
{
    return options->engine != ENGINE_PERF && !options_need_outside(options);
}

/* A program's first calls may set a signal mask or a filter that rules out tracing. So timers start
 * this early only in a control run, which is of no use without them. */
bool policy_arms_held_command(const struct permissions *may)
{
    return !may->perf_samples.is_denied || may->is_control_run;
}

bool policy_holds_static_command(const struct sampling_options *options)
{
    return allows_tracing(options) && policy_samples_launches(options);
}

/* Traced timers are thread timers of the traced process, so they need both permissions. */
static const struct permission *for_traced_timers(const struct permissions *may)
{
    return may->thread_timers.is_denied ? &may->thread_timers : &may->tracing;
}

bool policy_may_trace_beside_perf(const struct permissions *may,
                                  const struct sampling_options *options)
{
    return allows_tracing(options) && !for_traced_timers(may)->is_denied;
}

static void choose_ticks(const struct process_facts *facts, const struct permissions *may,
                         const struct sampling_options *options, struct choice *choice)
{
    if (options->engine == ENGINE_ITIMER)
        CHOOSE(choice, METHOD_PROCESS_TIMER, SHORTFALL_NONE, "--engine itimer asks for it");
    else if (may->thread_timers.is_denied || facts->lacks_thread_timers)
        CHOOSE(choice, METHOD_PROCESS_TIMER, SHORTFALL_THREAD_TIMERS, "%s",
               may->thread_timers.is_denied ? may->thread_timers.why.message
                                            : "ulimit -i, or a seccomp filter");
    else if (!policy_wants_perf_ticks(options))
        CHOOSE(choice, METHOD_THREAD_TIMERS, SHORTFALL_NONE, "the options rule out perf events");
    else if (may->perf_ticks.is_denied)
        CHOOSE(choice, METHOD_THREAD_TIMERS, SHORTFALL_ALL_PERF_TICKS, "%s",
               may->perf_ticks.why.message);
    else if (facts->uses_sigurg)
        CHOOSE(choice, METHOD_THREAD_TIMERS, SHORTFALL_OWN_PERF_TICKS,
               "has a use for SIGURG, which perf events need");
    else if (facts->perf_refusal)
        CHOOSE(choice, METHOD_PERF_TICKS, SHORTFALL_SOME_PERF_TICKS, "%s", facts->perf_refusal);
    else
        CHOOSE(choice, METHOD_PERF_TICKS, SHORTFALL_NONE, "uid %u may open user-mode perf events",
               may->uid);
}

/* Returns why the process must not be traced, or NULL. */
static const char *find_tracing_obstacle(const struct process_facts *facts,
                                         const struct sampling_options *options, bool has_perf)
{
    bool is_asked_for = options->engine == ENGINE_TIMER;
    if (facts->has_lost_timers)
        return "its seccomp filter or ulimit -i ruled out timers";
    if (facts->hazards & TRACE_HAZARD_SECCOMP)
        return "it has a seccomp filter of its own, which may forbid timers";
    if (facts->hazards & TRACE_HAZARD_SANITIZER)
        return "it cannot be traced, since its leak checker will want to do that";
    if (facts->hazards & TRACE_HAZARD_TAKES_TICKS)
        return "it blocks every signal, and could receive the ticks of traced timers as its own";
    if (facts->hazards & TRACE_HAZARD_SEES_TRACER && !is_asked_for)
        return "it looks for a debugger, and would take wick's tracer for one; --engine timer "
               "accepts that";
    if (facts->hazards & TRACE_HAZARD_LOST_CALLS && !is_asked_for)
        return "on this CPU, a signal that a traced program ignores can end its system calls "
               "early; --engine timer accepts that";
    if (facts->hazards & TRACE_HAZARD_WAKEUPS && has_perf)
        return "tracing it would let signals that it ignores wake it; --engine timer accepts that";
    return facts->tracing_refusal;
}

static bool matters(int64_t missed_ns, int64_t cpu_ns)
{
    return missed_ns >= MIN_MISSED_NS && missed_ns * MAX_SEEN_PER_MISSED >= cpu_ns - missed_ns;
}

static void choose_with_perf(const struct process_facts *facts, const struct permissions *may,
                             const struct sampling_options *options, struct choice *choice)
{
    /* Tracing that has begun goes on, even if the gap that it fills has since become small. */
    bool misses_threads =
        facts->tracing == METHOD_TRACING_OVER_PERF || matters(facts->missed_ns, facts->cpu_ns);
    bool misses_kernel = may->perf_misses_kernel && (facts->tracing == METHOD_PERF_AND_TRACING ||
                                                     matters(facts->kernel_ns, facts->cpu_ns));
    bool may_trace = policy_may_trace_beside_perf(may, options);
    const char *gap = misses_threads ? SHORT_AND_DEEP : USER_MODE_ONLY;
    const char *obstacle = find_tracing_obstacle(facts, options, true);
    /* Cost alone is no reason to trace a process, but one that is traced anyway can do without. */
    bool spares_switches =
        misses_kernel && facts->is_restless && !matters(facts->missed_ns, facts->cpu_ns);

    if (facts->perf_refusal)
        CHOOSE(choice, METHOD_NONE, SHORTFALL_PROCESS, "%s", facts->perf_refusal);
    else if (!may_trace && may->perf_misses_kernel)
        CHOOSE(choice, METHOD_PERF, SHORTFALL_KERNEL, USER_MODE_ONLY);
    else if (!may_trace || facts->is_debugged || !(misses_threads || misses_kernel))
        CHOOSE(choice, METHOD_PERF, SHORTFALL_NONE, "uid %u may open perf events", may->uid);
    else if (obstacle)
        CHOOSE(choice, METHOD_PERF, SHORTFALL_PERF_GAP, "%s, and %s", gap, obstacle);
    else if (spares_switches)
        CHOOSE(choice, METHOD_TRACING_OVER_PERF, SHORTFALL_PERF_GAP, RESTLESS);
    else
        CHOOSE(choice, misses_threads ? METHOD_TRACING_OVER_PERF : METHOD_PERF_AND_TRACING,
               SHORTFALL_PERF_GAP, "%s", gap);
}

static void choose_without_perf(const struct process_facts *facts, const struct permissions *may,
                                const struct sampling_options *options, struct choice *choice)
{
    const char *no_perf = options->engine == ENGINE_TIMER ? "--engine timer rules out perf events"
                                                          : may->perf_samples.why.message;
    const char *obstacle = find_tracing_obstacle(facts, options, false);

    if (!allows_tracing(options))
        CHOOSE(choice, METHOD_NONE, SHORTFALL_OUTSIDE, "%s", no_perf);
    else if (for_traced_timers(may)->is_denied)
        CHOOSE(choice, METHOD_NONE, SHORTFALL_OUTSIDE,
               "no perf events (%s), and no traced timers (%s)", no_perf,
               for_traced_timers(may)->why.message);
    else if (facts->is_debugged)
        CHOOSE(choice, METHOD_NONE, SHORTFALL_NONE, "a debugger wants to trace it");
    else if (obstacle)
        CHOOSE(choice, METHOD_NONE,
               facts->has_lost_timers ? SHORTFALL_REST_OF_PROCESS : SHORTFALL_PROCESS, "%s",
               obstacle);
    else
        CHOOSE(choice, METHOD_TRACING, SHORTFALL_PERF_SAMPLES, "%s", no_perf);
}

static void choose_outside(const struct process_facts *facts, const struct permissions *may,
                           const struct sampling_options *options, struct choice *choice)
{
    const char *conflict = facts->is_attaching ? options_conflict_with_attach(options) : NULL;
    if (facts->has_ended)
        CHOOSE(choice, METHOD_NONE, SHORTFALL_NONE, "it has ended");
    else if (conflict && facts->agent_refusal)
        CHOOSE(choice, METHOD_NONE, SHORTFALL_OUTSIDE,
               "%s needs wick's agent, which wick record could give it: %s", conflict,
               facts->agent_refusal);
    else if (conflict && options_stall_above_ns(options) && !events_show_ticks(&options->events))
        CHOOSE(choice, METHOD_NONE, SHORTFALL_OUTSIDE,
               "event=stall needs a loop that polls through the C library, and it has none; for "
               "Go, -e await shows what goroutines wait for");
    else if (conflict)
        CHOOSE(choice, METHOD_NONE, SHORTFALL_OUTSIDE,
               "it has no agent, so it is sampled from outside, which rules out %s; start it "
               "under wick record for that",
               conflict);
    else if (!policy_samples_launches(options))
        CHOOSE(choice, METHOD_NONE, SHORTFALL_NONE,
               "with these options, nothing is sampled from outside");
    else if (options->engine == ENGINE_TIMER || may->perf_samples.is_denied)
        choose_without_perf(facts, may, options, choice);
    else
        choose_with_perf(facts, may, options, choice);
}

/* Returns why the process cannot have its runtime's agent, or NULL. */
static const char *find_agent_obstacle(const struct process_facts *facts,
                                       const struct permissions *may)
{
    if (facts->hazards & TRACE_HAZARD_SECCOMP && !may->reads_seccomp_filters)
        return "it has a seccomp filter of its own, which may forbid loading one, and which only "
               "root can read";
    return facts->agent_refusal;
}

void policy_choose(const struct process_facts *facts, const struct permissions *may,
                   const struct sampling_options *options, struct choice *choice)
{
    bool wants_agent = facts->agent_route != ROUTE_NONE && policy_uses_library(options) &&
                       !facts->has_library && !facts->is_debugged;
    const char *no_agent = wants_agent ? find_agent_obstacle(facts, may) : NULL;
    choice->lacks_agent = no_agent && !facts->has_ended;
    fail(&choice->agent_reason, "%s", no_agent ?: "");

    if (facts->has_library) {
        choose_ticks(facts, may, options, choice);
    } else if (wants_agent && !no_agent) {
        CHOOSE(choice, METHOD_INJECT_AGENT, SHORTFALL_NONE, "it runs a runtime that has an agent");
    } else if (facts->needs_agent && facts->agent_refusal && !facts->has_ended) {
        CHOOSE(choice, METHOD_NONE, SHORTFALL_REQUIRED_AGENT, "%s", facts->agent_refusal);
    } else {
        choose_outside(facts, may, options, choice);
        if (facts->may_join || (facts->may_be_debugged_soon && method_traces(choice->method)))
            CHOOSE(choice, METHOD_AWAIT_HELLO, SHORTFALL_NONE, "it has only just started");
    }
}
