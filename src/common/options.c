#include "common/options.h"

#include "common/macros.h"

#include <string.h>

#define OUTPUT(field) offsetof(struct output_options, field)
#define SAMPLING(field) offsetof(struct sampling_options, field)

const struct option_spec output_option_specs[] = {
    {"output", 'o', OPTION_LIST, OUTPUT(paths), "FILE",
     "write here, in the format that the ending names; repeatable; %p is the pid, %t the time"},
    {"threads", 0, OPTION_FLAG, OUTPUT(threads), NULL, "add a frame with the thread's name"},
    {"lines", 0, OPTION_FLAG, OUTPUT(lines), NULL, "add file:line to frames"},
    {0},
};

const struct option_spec sampling_option_specs[] = {
    {"interval", 'i', OPTION_DURATION, SAMPLING(interval_ns), "TIME",
     "CPU time between samples, from 100us to 10s (default 997us)"},
    {"duration", 'd', OPTION_DURATION, SAMPLING(duration_ns), "TIME",
     "stop sampling and write after this long"},
    {"engine", 0, OPTION_CHOICE, SAMPLING(engine), "auto|perf|timer|itimer",
     "where ticks come from (default auto)"},
    {"unwind", 0, OPTION_CHOICE, SAMPLING(unwinder), "fast|libunwind",
     "how stacks are walked (default fast)"},
    {"event", 'e', OPTION_TEXT, SAMPLING(event), "EVENT", "what to sample (default cpu)"},
    {"paused", 0, OPTION_FLAG, SAMPLING(paused), NULL,
     "take no samples until the program calls wick_start or wick_resume"},
    {0},
};

static const struct option_spec session_option_specs[] = {
    {"session", 0, OPTION_TEXT, offsetof(struct options, session), NULL, NULL},
    {0},
};

struct options options_default(void)
{
    /* A prime interval stays out of step with loops that have round periods. */
    return (struct options){.sampling = {.interval_ns = 997 * NS_PER_US, .event = "cpu"}};
}

int options_check(const struct options *options, struct error *error)
{
    const struct sampling_options *sampling = &options->sampling;
    /* Any faster, and the program would do little but take signals. */
    if (sampling->interval_ns < 100 * NS_PER_US || sampling->interval_ns > 10 * NS_PER_S)
        return fail(error, "interval must be between 100us and 10s");
    if (strcmp(sampling->event, "cpu") != 0 && strcmp(sampling->event, "wall") != 0)
        return fail(error, "event takes cpu, not '%s'", sampling->event);
    return 0;
}

int options_from_string(struct options *options, char *text, struct error *error)
{
    const struct option_group groups[] = {
        {output_option_specs, &options->output},
        {sampling_option_specs, &options->sampling},
        {session_option_specs, options},
        {0},
    };
    *options = options_default();
    if (options_parse_string(groups, text, error) < 0)
        return -1;
    return options_check(options, error);
}
