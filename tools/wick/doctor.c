#include "collect/policy.h"
#include "collect/sources/perf/perf_source.h"
#include "collect/sources/perf/perf_ticks.h"
#include "command.h"
#include "common/macros.h"
#include "library.h"
#include "trace/tracer.h"
#include "util/clock.h"
#include "util/limits.h"
#include "wire/host_calls.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static int check_timers(struct error *error)
{
    if (seccomp_is_active() && !call_is_survivable((struct host_call){SYS_timer_create, -1}))
        return fail(error, "a seccomp filter forbids timer_create");
    timer_t timer;
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &(struct sigevent){.sigev_notify = SIGEV_NONE},
                     &timer) < 0)
        return fail(error, "timer_create: %m; see ulimit -i");
    return timer_delete(timer);
}

static void advise_on_perf(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    if (perf_paranoid_level() > 2 && geteuid() != 0)
        puts("improve:  sudo sysctl kernel.perf_event_paranoid=2");
    if (seccomp_is_active())
        puts(
            "improve:  allow perf_event_open in the seccomp profile; in Docker, --cap-add PERFMON");
    if (files.rlim_max <= PERF_TICK_FD)
        puts("improve:  raise the hard limit on open files (ulimit -Hn) to 1024 or more");
}

/* Yama's kernel.yama.ptrace_scope, or 0 where it does not bind this user. */
static int read_ptrace_scope(void)
{
    FILE *yama = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    int scope = yama ? fgetc(yama) - '0' : 0;
    if (yama)
        fclose(yama);
    return scope < 3 && geteuid() == 0 ? 0 : scope;
}

/* Tries all that a recording would try only when it comes to need it. */
static void probe_permissions(struct permissions *may, const struct sampling_options *sampling)
{
    raise_own_limits();
    may->uid = geteuid();
    may->thread_timers.is_denied = check_timers(&may->thread_timers.why) < 0;
    may->perf_ticks.is_denied =
        perf_ticks_init(&may->perf_ticks.why) < 0 || perf_ticks_probe(&may->perf_ticks.why) < 0;
    may->tracing.is_denied = tracer_check(&may->tracing.why) < 0;
    struct perf_source *perf = perf_source_open(sampling, &may->perf_samples.why);
    may->perf_samples.is_denied = !perf;
    may->perf_misses_kernel = perf && perf->plan.sampler.exclude_kernel;
    if (perf)
        perf_source_close(perf);
}

static void describe_engine(const struct permissions *may, const struct sampling_options *sampling)
{
    struct choice choice;
    policy_choose(&(struct process_facts){.has_library = true}, may, sampling, &choice);
    const char *reason = choice.reason.message;
    long tick_rate = (NS_PER_S + clock_tick_ns() / 2) / clock_tick_ns();
    if (choice.method == METHOD_PROCESS_TIMER) {
        printf("engine:   itimer\nwhy:      thread timers do not work: %s\n", reason);
        puts("effect:   threads' shares of a process can be far off");
        puts("improve:  raise the limit on pending signals (ulimit -i), and allow timer_create");
    } else if (choice.method == METHOD_THREAD_TIMERS) {
        printf("engine:   timer\nwhy:      no perf events: %s\n", reason);
        printf(
            "effect:   totals are right, with at most %ld samples a second; a loop paced by the\n"
            "          clock can be weighed wrongly\n",
            tick_rate);
        advise_on_perf();
    } else {
        printf("engine:   perf\nwhy:      %s", reason);
        if (perf_paranoid_level() != INT_MIN)
            printf(" (kernel.perf_event_paranoid is %d)", perf_paranoid_level());
        putchar('\n');
        printf("effect:   user time is sampled at any interval, kernel time %ld times a second\n",
               tick_rate);
        puts("improve:  nothing; this is the best engine");
    }
}

static void describe_outside(const struct permissions *may, const struct sampling_options *sampling)
{
    struct choice choice;
    struct process_facts busy_in_kernel = {.cpu_ns = NS_PER_S, .kernel_ns = NS_PER_S};
    policy_choose(&busy_in_kernel, may, sampling, &choice);
    const char *reason = choice.reason.message;
    int scope = read_ptrace_scope();
    if (choice.method == METHOD_NONE) {
        printf("outside:  static programs are [unsampled], and wick attach fails: %s\n", reason);
    } else if (choice.method == METHOD_PERF_AND_TRACING) {
        printf("outside:  static programs and wick attach get perf events, and traced timers for "
               "the kernel: %s\n",
               reason);
    } else if (choice.method == METHOD_PERF) {
        printf("outside:  static programs and wick attach get perf events: %s\n", reason);
    } else if (scope == 0) {
        printf("outside:  static programs and wick attach get traced timers, and no perf events: "
               "%s\n",
               reason);
    } else {
        puts(scope == 1 ? "outside:  static programs get traced timers, and wick attach fails"
                        : "outside:  static programs are [unsampled], and wick attach fails");
        puts("improve:  sudo sysctl kernel.yama.ptrace_scope=0; in Docker, --cap-add SYS_PTRACE");
    }
}

static int run_doctor(const struct command *command, int argc, char **argv)
{
    int operands = command_parse(command, (const struct option_group[]){{0}}, argc, argv);
    if (operands)
        return operands < 0 ? EXIT_ERROR : command_fail(EXIT_ERROR, "doctor takes no arguments");

    struct options defaults = options_default();
    struct permissions may = {0};
    probe_permissions(&may, &defaults.sampling);
    describe_engine(&may, &defaults.sampling);
    describe_outside(&may, &defaults.sampling);

    struct error no_library;
    char *library = library_find(&no_library);
    printf("library:  %s\n", library ? library : no_library.message);
    int status = library ? command_finish_output() : EXIT_ERROR;
    free(library);
    return status;
}

COMMAND(doctor_command, .name = "doctor", .rank = 10, .usage = "",
        .summary = "Say which engine this user gets here, why, and what would improve it",
        .run = run_doctor);
