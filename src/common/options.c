#include "common/options.h"

#include "common/budget.h"
#include "common/macros.h"
#include "common/push_settings.h"

#define OUTPUT(field) offsetof(struct output_options, field)
#define SAMPLING(field) offsetof(struct sampling_options, field)
#define CONTINUOUS(field) offsetof(struct continuous_options, field)

const struct option_spec output_option_specs[] = {
    {"output", 'o', OPTION_LIST, OUTPUT(paths), "FILE",
     "write here, in the format that the ending names; repeatable; %p is the pid, %t the time"},
    {"threads", 0, OPTION_FLAG, OUTPUT(threads), NULL, "add a frame with the thread's name"},
    {"lines", 0, OPTION_FLAG, OUTPUT(lines), NULL, "add file:line to frames"},
    {"source", 0, OPTION_FLAG, OUTPUT(source), NULL,
     "put the sampled lines' source text in the page"},
    {0},
};

static const struct option_spec sampling_option_specs[] = {
    {"interval", 'i', OPTION_DURATION, SAMPLING(interval_ns), "TIME",
     "CPU time between samples, from 100us to 10s (default 997us, growing to 19ms in a long run; "
     "251us for compare)"},
    {"duration", 'd', OPTION_DURATION, SAMPLING(duration_ns), "TIME",
     "stop sampling and write after this long"},
    {"engine", 0, OPTION_CHOICE, SAMPLING(engine), "auto|perf|timer|itimer",
     "where ticks come from (default auto)"},
    {"unwind", 0, OPTION_CHOICE, SAMPLING(unwinder), "fast|libunwind",
     "how stacks are walked (default fast)"},
    {"event", 'e', OPTION_EVENT, SAMPLING(events), "EVENT",
     "cpu (default), wall, or a perf event such as cycles; alloc, live, lock, await and stall, "
     "which can be added"},
    {"period", 0, OPTION_NUMBER, SAMPLING(period), "N",
     "how many perf events lie between samples, or for alloc and live how many bytes"},
    {"stall-above", 0, OPTION_DURATION, SAMPLING(stall_above_ns), "TIME",
     "for stall, how long a turn of an event loop may take; at least 1ms (default 50ms)"},
    {"kernel", 0, OPTION_FLAG, SAMPLING(kernel), NULL, "add kernel frames"},
    {"paused", 0, OPTION_FLAG, SAMPLING(paused), NULL,
     "take no samples until the program calls wick_start or wick_resume"},
    {0},
};

const struct option_spec continuous_option_specs[] = {
    {"every", 0, OPTION_DURATION, CONTINUOUS(every_ns), "TIME",
     "write one profile for each period of this length"},
    {"keep", 0, OPTION_NUMBER, CONTINUOUS(keep), "N",
     "with --every, delete all but the files of the last N periods"},
    {"push", 0, OPTION_TEXT, CONTINUOUS(push), "URL",
     "send each profile to a Pyroscope server, or with 'otlp' to where the OTEL_ variables say"},
    {0},
};

const struct option_spec summary_option_specs[] = {
    {"quiet", 'q', OPTION_FLAG, offsetof(struct options, quiet), NULL, "print no summary"},
    {0},
};

static const struct option_spec session_option_specs[] = {
    {"session", 0, OPTION_TEXT, offsetof(struct options, session), NULL, NULL},
    {0},
};

struct option_group sampling_option_group(const struct sampling_options *sampling)
{
    struct sampling_options *values = (struct sampling_options *)sampling;
    return (struct option_group){sampling_option_specs, values, &values->given};
}

struct options options_default(void)
{
    /* A prime interval stays out of step with loops that have round periods. */
    return (struct options){
        .sampling = {.interval_ns = 997 * NS_PER_US, .stall_above_ns = 50 * NS_PER_MS}};
}

bool options_give_interval(const struct sampling_options *sampling)
{
    struct option_group group = sampling_option_group(sampling);
    return option_was_given(&group, &sampling->interval_ns);
}

int64_t options_first_interval_ns(const struct sampling_options *sampling)
{
    return rate_interval_ns(sampling->interval_ns, sampling->first_level);
}

int64_t options_stall_above_ns(const struct sampling_options *sampling)
{
    for (int i = 0; i < sampling->events.count; i++)
        if (event_records(sampling->events.chosen[i], VALUE_STALL))
            return sampling->stall_above_ns;
    return 0;
}

bool options_need_outside(const struct sampling_options *sampling)
{
    return sampling->kernel || event_counted(sampling->events.ticked);
}

const char *options_conflict_with_outside(const struct sampling_options *sampling)
{
    bool needs_perf = options_need_outside(sampling);
    const struct event_list *events = &sampling->events;
    enum event hooked = events_first_hooked(events);
    return hooked != EVENT_NONE                             ? event_table[hooked].option
           : needs_perf && events->ticked == EVENT_WALL     ? "event=wall"
           : sampling->paused                               ? "paused"
           : needs_perf && sampling->engine == ENGINE_TIMER ? "engine=timer"
           : sampling->engine == ENGINE_ITIMER              ? "engine=itimer"
           : sampling->unwinder != UNWINDER_FAST            ? "unwind=libunwind"
                                                            : NULL;
}

const char *options_conflict_with_attach(const struct sampling_options *sampling)
{
    struct sampling_options needed = *sampling;
    needed.events.count = 0;
    for (int i = 0; i < sampling->events.count; i++)
        if (!event_records(sampling->events.chosen[i], VALUE_STALL) ||
            !events_show_ticks(&sampling->events))
            needed.events.chosen[needed.events.count++] = sampling->events.chosen[i];
    return options_conflict_with_outside(&needed);
}

bool options_use_default_output(const struct options *options)
{
    const struct continuous_options *continuous = &options->continuous;
    return !options->output.paths.count && !(continuous->every_ns && continuous->push);
}

static int check_sampling(const struct sampling_options *sampling, struct error *error)
{
    /* Any faster, and the program would do little but take signals. */
    if (sampling->interval_ns < 100 * NS_PER_US || sampling->interval_ns > 10 * NS_PER_S)
        return fail(error, "interval must be between 100us and 10s");
    const char *event = event_name(sampling->events.ticked);
    bool is_counted = event_counted(sampling->events.ticked);
    if (sampling->period && !is_counted && !events_have_byte_period(&sampling->events))
        return fail(error, "period is for perf events, alloc and live; time takes interval");
    if (sampling->period > INT32_MAX)
        return fail(error, "period must be at most %d", INT32_MAX);
    if (is_counted && options_give_interval(sampling))
        return fail(error, "interval is for cpu and wall time; %s takes period", event);
    struct option_group group = sampling_option_group(sampling);
    if (sampling->stall_above_ns < NS_PER_MS)
        return fail(error, "stall-above must be at least 1ms");
    if (option_was_given(&group, &sampling->stall_above_ns) && !options_stall_above_ns(sampling))
        return fail(error, "stall-above is for the event stall: add -e stall");

    const char *conflict = options_conflict_with_outside(sampling);
    if (conflict && options_need_outside(sampling))
        return fail(error, "%s is sampled from outside by perf events, which rules out %s",
                    is_counted ? event : "the kernel", conflict);
    return 0;
}

static int check_continuous(const struct continuous_options *continuous, struct error *error)
{
    /* Files are named by the second. */
    if (continuous->every_ns && continuous->every_ns < NS_PER_S)
        return fail(error, "every must be at least 1s");
    if (continuous->keep && !continuous->every_ns)
        return fail(error, "keep needs every");
    return continuous->push
               ? push_settings_read(&(struct push_settings){0}, continuous->push, error)
               : 0;
}

int options_check(struct options *options, struct error *error)
{
    if (options->continuous.every_ns && !options_give_interval(&options->sampling))
        options->sampling.first_level = RATE_LEVELS - 1;
    if (check_sampling(&options->sampling, error) < 0)
        return -1;
    return check_continuous(&options->continuous, error);
}

int options_from_string(struct options *options, char *text, struct error *error)
{
    const struct option_group groups[] = {
        RECORDING_OPTION_GROUPS(options),
        {session_option_specs, options, NULL},
        {0},
    };
    *options = options_default();
    if (options_parse_string(groups, text, error) < 0)
        return -1;
    if (options_need_outside(&options->sampling))
        return fail(error, "%s is sampled from outside: use wick record or wick attach",
                    options->sampling.kernel ? "the kernel"
                                             : event_name(options->sampling.events.ticked));
    return options_check(options, error);
}
