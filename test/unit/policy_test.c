#include "suite.h"

#include "collect/policy.h"
#include "common/macros.h"
#include "trace/hazards.h"

#include <string.h>

const char suite_name[] = "policy";

enum denial { NO_PERF = 1, NO_TRACING = 2, NO_TIMERS = 4, USER_MODE = 8 };

#define HOST .has_library = true
#define PYTHON .agent_route = ROUTE_PTRACE
#define JAVA .agent_route = ROUTE_OWN_SOCKET
#define IN_KERNEL .cpu_ns = NS_PER_S, .kernel_ns = NS_PER_S / 2
#define SHORT_THREADS .cpu_ns = NS_PER_S, .missed_ns = NS_PER_S / 10
#define RESTLESS IN_KERNEL, .is_restless = true
#define HAZARD(name) .hazards = TRACE_HAZARD_##name
#define GETS(method, shortfall) METHOD_##method, SHORTFALL_##shortfall

static const struct row {
    struct process_facts facts;
    unsigned denials;
    const char *options;
    enum method method;
    enum shortfall shortfall;
    const char *reason;       /* a part of it */
    const char *agent_reason; /* likewise, or NULL if it must not lack an agent */
} rows[] = {
    /* With the library. */
    {{HOST}, 0, "", GETS(PERF_TICKS, NONE), "uid 1000 may open", NULL},
    {{HOST}, NO_PERF, "", GETS(THREAD_TIMERS, ALL_PERF_TICKS), "no ticks", NULL},
    {{HOST}, NO_PERF, "engine=timer", GETS(THREAD_TIMERS, NONE), "options", NULL},
    {{HOST}, NO_PERF, "event=alloc", GETS(THREAD_TIMERS, NONE), "options", NULL},
    {{HOST}, NO_TIMERS, "", GETS(PROCESS_TIMER, THREAD_TIMERS), "no timers", NULL},
    {{HOST}, NO_TIMERS, "engine=itimer", GETS(PROCESS_TIMER, NONE), "itimer", NULL},
    {{HOST, .lacks_thread_timers = true},
     0,
     "",
     GETS(PROCESS_TIMER, THREAD_TIMERS),
     "ulimit",
     NULL},
    {{HOST, .uses_sigurg = true}, 0, "", GETS(THREAD_TIMERS, OWN_PERF_TICKS), "SIGURG", NULL},
    {{HOST, .perf_refusal = "full"}, 0, "", GETS(PERF_TICKS, SOME_PERF_TICKS), "full", NULL},
    {{HOST, PYTHON, HAZARD(SECCOMP)}, 0, "", GETS(PERF_TICKS, NONE), "may open", NULL},

    /* Just started. */
    {{.may_join = true}, NO_PERF | NO_TRACING, "", GETS(AWAIT_HELLO, NONE), "started", NULL},
    {{.may_be_debugged_soon = true}, NO_PERF, "", GETS(AWAIT_HELLO, NONE), "started", NULL},
    {{.may_be_debugged_soon = true}, 0, "", GETS(PERF, NONE), "may open", NULL},

    /* From outside. */
    {{0}, 0, "", GETS(PERF, NONE), "may open", NULL},
    {{0}, NO_PERF, "", GETS(TRACING, PERF_SAMPLES), "no samples", NULL},
    {{0}, 0, "engine=timer", GETS(TRACING, PERF_SAMPLES), "--engine timer", NULL},
    {{0}, NO_PERF, "engine=perf", GETS(NONE, OUTSIDE), "no samples", NULL},
    {{0}, NO_PERF, "kernel", GETS(NONE, OUTSIDE), "no samples", NULL},
    {{0},
     NO_PERF | NO_TRACING,
     "",
     GETS(NONE, OUTSIDE),
     "(no samples), and no traced timers (no ptrace)",
     NULL},
    {{0}, NO_PERF | NO_TIMERS, "", GETS(NONE, OUTSIDE), "no traced timers (no timers)", NULL},
    {{IN_KERNEL}, USER_MODE | NO_TIMERS, "", GETS(PERF, KERNEL), "user mode", NULL},
    {{0}, 0, "paused", GETS(NONE, NONE), "these options", NULL},
    {{0}, 0, "event=alloc", GETS(NONE, NONE), "these options", NULL},
    {{.is_attaching = true}, 0, "event=alloc", GETS(NONE, OUTSIDE), "rules out event=alloc", NULL},
    {{.has_ended = true}, 0, "", GETS(NONE, NONE), "ended", NULL},
    {{.perf_refusal = "not ours"}, 0, "", GETS(NONE, PROCESS), "not ours", NULL},
    {{.tracing_refusal = "taken"}, NO_PERF, "", GETS(NONE, PROCESS), "taken", NULL},
    {{.has_lost_timers = true}, NO_PERF, "", GETS(NONE, REST_OF_PROCESS), "ulimit -i", NULL},
    {{.is_debugged = true}, NO_PERF, "", GETS(NONE, NONE), "debugger", NULL},

    /* Tracing beside perf events. */
    {{IN_KERNEL}, 0, "", GETS(PERF, NONE), "may open", NULL},
    {{IN_KERNEL}, USER_MODE, "", GETS(PERF_AND_TRACING, PERF_GAP), "user mode", NULL},
    {{IN_KERNEL}, USER_MODE, "engine=perf", GETS(PERF, KERNEL), "user mode", NULL},
    {{IN_KERNEL}, USER_MODE | NO_TRACING, "", GETS(PERF, KERNEL), "user mode", NULL},
    {{.cpu_ns = NS_PER_S, .kernel_ns = 30 * NS_PER_MS}, USER_MODE, "", GETS(PERF, NONE), "", NULL},
    {{.cpu_ns = NS_PER_MS, .kernel_ns = NS_PER_MS}, USER_MODE, "", GETS(PERF, NONE), "", NULL},
    {{.tracing = METHOD_PERF_AND_TRACING},
     USER_MODE,
     "",
     GETS(PERF_AND_TRACING, PERF_GAP),
     "",
     NULL},
    {{RESTLESS}, USER_MODE, "", GETS(TRACING_OVER_PERF, PERF_GAP), "context switches", NULL},
    {{RESTLESS, HAZARD(SECCOMP)}, USER_MODE, "", GETS(PERF, PERF_GAP), "seccomp", NULL},
    {{RESTLESS}, 0, "", GETS(PERF, NONE), "may open", NULL},
    {{SHORT_THREADS}, USER_MODE, "", GETS(TRACING_OVER_PERF, PERF_GAP), "short threads", NULL},
    {{SHORT_THREADS}, 0, "engine=perf", GETS(PERF, NONE), "may open", NULL},
    {{SHORT_THREADS, .is_debugged = true}, 0, "", GETS(PERF, NONE), "may open", NULL},
    {{SHORT_THREADS, .tracing_refusal = "taken"}, 0, "", GETS(PERF, PERF_GAP), ", and taken", NULL},

    /* Hazards. */
    {{HAZARD(SECCOMP)}, 0, "", GETS(PERF, NONE), "may open", NULL},
    {{HAZARD(SECCOMP), SHORT_THREADS}, 0, "", GETS(PERF, PERF_GAP), "seccomp", NULL},
    {{HAZARD(SECCOMP)}, NO_PERF, "", GETS(NONE, PROCESS), "seccomp", NULL},
    {{HAZARD(SECCOMP)}, 0, "engine=timer", GETS(NONE, PROCESS), "seccomp", NULL},
    {{HAZARD(SANITIZER), IN_KERNEL}, USER_MODE, "", GETS(PERF, PERF_GAP), "leak checker", NULL},
    {{HAZARD(SANITIZER)}, 0, "engine=timer", GETS(NONE, PROCESS), "leak checker", NULL},
    {{HAZARD(WAKEUPS), IN_KERNEL}, USER_MODE, "", GETS(PERF, PERF_GAP), "--engine timer", NULL},
    {{HAZARD(WAKEUPS), SHORT_THREADS}, 0, "", GETS(PERF, PERF_GAP), "--engine timer", NULL},
    {{HAZARD(WAKEUPS)}, NO_PERF, "", GETS(TRACING, PERF_SAMPLES), "no samples", NULL},
    {{HAZARD(WAKEUPS)}, 0, "engine=timer", GETS(TRACING, PERF_SAMPLES), "", NULL},
    {{HAZARD(SEES_TRACER)}, NO_PERF, "", GETS(NONE, PROCESS), "looks for a debugger", NULL},
    {{HAZARD(SEES_TRACER), SHORT_THREADS}, 0, "", GETS(PERF, PERF_GAP), "--engine timer", NULL},
    {{HAZARD(SEES_TRACER)}, 0, "engine=timer", GETS(TRACING, PERF_SAMPLES), "", NULL},
    {{HAZARD(LOST_CALLS)}, NO_PERF, "", GETS(NONE, PROCESS), "--engine timer", NULL},
    {{HAZARD(LOST_CALLS), SHORT_THREADS}, 0, "", GETS(PERF, PERF_GAP), "--engine timer", NULL},
    {{HAZARD(LOST_CALLS)}, 0, "engine=timer", GETS(TRACING, PERF_SAMPLES), "", NULL},

    /* Agents. */
    {{PYTHON}, NO_PERF, "event=alloc", GETS(INJECT_AGENT, NONE), "runtime", NULL},
    {{PYTHON}, 0, "kernel", GETS(PERF, NONE), "may open", NULL},
    {{PYTHON, .is_debugged = true}, 0, "", GETS(PERF, NONE), "may open", NULL},
    {{PYTHON, HAZARD(SECCOMP), .needs_agent = true}, 0, "", GETS(PERF, NONE), "", "seccomp"},
    {{PYTHON, HAZARD(SECCOMP)}, NO_PERF, "", GETS(NONE, PROCESS), "seccomp", "seccomp"},
    {{JAVA, HAZARD(SECCOMP)}, 0, "", GETS(PERF, NONE), "", "only root can read"},
    {{PYTHON, .agent_refusal = "busy"}, NO_PERF, "", GETS(TRACING, PERF_SAMPLES), "", "busy"},
    {{PYTHON, .agent_refusal = "gone", .has_ended = true}, 0, "", GETS(NONE, NONE), "ended", NULL},
    {{JAVA, .agent_refusal = "busy", .needs_agent = true},
     0,
     "",
     GETS(NONE, REQUIRED_AGENT),
     "busy",
     "busy"},
};

START_TEST(each_case_gets_its_method_and_reason)
{
    const struct row *row = &rows[_i];
    struct permissions may = {
        .uid = 1000,
        .thread_timers = {row->denials & NO_TIMERS, {"no timers"}},
        .perf_ticks = {row->denials & NO_PERF, {"no ticks"}},
        .perf_samples = {row->denials & NO_PERF, {"no samples"}},
        .tracing = {row->denials & NO_TRACING, {"no ptrace"}},
        .perf_misses_kernel = row->denials & USER_MODE,
    };
    struct options options = options_default();
    struct error error;
    char text[64];
    strcpy(text, row->options);
    if (strcmp(text, "kernel") == 0) /* which the library's string of options refuses */
        options.sampling.kernel = true;
    else
        ck_assert_msg(options_from_string(&options, text, &error) == 0, "%s", error.message);

    struct choice choice;
    policy_choose(&row->facts, &may, &options.sampling, &choice);
    ck_assert_int_eq(choice.method, row->method);
    ck_assert_int_eq(choice.shortfall, row->shortfall);
    ck_assert_msg(choice.reason.message[0] && strstr(choice.reason.message, row->reason), "%s",
                  choice.reason.message);
    ck_assert_int_eq(choice.lacks_agent, row->agent_reason != NULL);
    ck_assert(strstr(choice.agent_reason.message, row->agent_reason ?: ""));
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_case_gets_its_method_and_reason, 0, COUNT_OF(rows));
}
