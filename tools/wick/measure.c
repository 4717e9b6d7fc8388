/* One run of `wick compare`, which starts this in a process of its own. */
#include "child.h"
#include "command.h"
#include "overrun.h"
#include "recording_run.h"

static const struct option_spec measuring_specs[] = {
    {"cpu", 0, OPTION_NUMBER, offsetof(struct measuring, cpu), "N", NULL},
    {"shell", 0, OPTION_FLAG, offsetof(struct measuring, has_shell), NULL, NULL},
    {"timeout-file", 0, OPTION_TEXT, offsetof(struct measuring, timeout_path), "FILE", NULL},
    {0},
};

static int run_measure(const struct command *command, int argc, char **argv)
{
    struct options options = options_default();
    struct measuring measuring = {.cpu = -1};
    const struct option_group groups[] = {RECORDING_OPTION_GROUPS(&options),
                                          {timeout_option_specs, &options.timeout_ns, NULL},
                                          {measuring_specs, &measuring, NULL},
                                          {0}};
    if (command_parse(command, groups, argc, argv) <= 0)
        return command_fail(EXIT_OWN_FAILURE, "only wick compare starts this");
    return recording_run(&options, argv, &measuring);
}

COMMAND(measure_command, .name = "measure", .options_first = true, .run = run_measure);
