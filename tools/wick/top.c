#include "top/top.h"

#include "attach.h"
#include "child.h"
#include "common/macros.h"
#include "recording_run.h"

enum { DEFAULT_WINDOW_S = 5, MAX_WINDOW_S = 30 };

static const struct option_spec top_option_specs[] = {
    {"window", 0, OPTION_DURATION, offsetof(struct top_options, window_ns), "TIME",
     "show this many of the last seconds, from 1s to 30s (default 5s)"},
    {"own", 0, OPTION_FLAG, offsetof(struct top_options, own), NULL,
     "give each sample to the nearest function of the program's own code"},
    {0},
};

/* Returns how many arguments follow "--", or -1 without one. */
static int count_command_words(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--") == 0)
            return argc - i - 1;
    return -1;
}

/* Wall time has both CPU time and waits. */
static void default_to_wall_time(struct sampling_options *sampling)
{
    const struct option_group groups[] = {sampling_option_group(sampling), {0}};
    struct error ignored;
    if (!option_was_given(groups, &sampling->events) && !options_need_outside(sampling))
        option_set(groups, "event", event_name(EVENT_WALL), &ignored);
}

static int run_top(const struct command *command, int argc, char **argv)
{
    struct options options = options_default();
    struct top_options top_options = {.window_ns = DEFAULT_WINDOW_S * NS_PER_S};
    const struct option_group groups[] = {
        {top_option_specs, &top_options, NULL}, sampling_option_group(&options.sampling), {0}};
    int words = count_command_words(argc, argv);
    int failure = words < 0 ? EXIT_ERROR : EXIT_OWN_FAILURE;
    int operands = command_parse(command, groups, argc, argv);
    if (operands < 0)
        return failure;
    if (operands == 0 || (words >= 0 && words != operands))
        return command_fail(failure, "give either PIDs, or -- and a command\n"
                                     "Try 'wick top --help'.");
    if (top_options.window_ns < NS_PER_S || top_options.window_ns > MAX_WINDOW_S * NS_PER_S)
        return command_fail(failure, "window must be between 1s and %ds", MAX_WINDOW_S);
    default_to_wall_time(&options.sampling);
    options.continuous.every_ns = NS_PER_S;

    struct top *top = top_open(&top_options);
    int status = words < 0 ? attach_run(command, &options, argv, top)
                           : recording_run_live(&options, argv, top);
    top_free(top);
    return status;
}

COMMAND(top_command, .name = "top", .rank = 2, .usage = "[OPTIONS] PID... | -- COMMAND...",
        .summary = "Show the last few seconds of a process tree, live",
        .details = "Here the default event is wall, and the default interval 10ms. Without a\n"
                   "terminal, it prints plain tables each second and at the end.\n\n"
                   "Keys:\n"
                   "  w  CPU or waits    o  own code or all    t  threads    s  sort\n"
                   "  /  filter          p  pause              S  save a page\n"
                   "  Enter  a function's callers, or a thread's functions   Esc  back\n"
                   "  q  quit; this ends a COMMAND, and leaves PIDs running\n\n"
                   "Examples:\n"
                   "  wick top 4242\n"
                   "  wick top --own -- python3 app.py\n",
        .run = run_top);
