#include "child.h"
#include "command.h"
#include "overrun.h"
#include "recording_run.h"

static int run_record(const struct command *command, int argc, char **argv)
{
    struct options options = options_default();
    const struct option_group groups[] = {
        RECORDING_OPTION_GROUPS(&options), {timeout_option_specs, &options.timeout_ns, NULL}, {0}};
    int operands = command_parse(command, groups, argc, argv);
    if (operands < 0)
        return EXIT_OWN_FAILURE;
    if (operands == 0)
        return command_fail(EXIT_OWN_FAILURE, "no command to profile\nTry 'wick record --help'.");
    return recording_run(&options, argv, NULL);
}

COMMAND(record_command, .name = "record", .rank = 0, .usage = "[OPTIONS] [--] COMMAND...",
        .summary = "Profile a command and every process that it starts",
        .details =
            "An output's ending picks its format: .html, .folded or .collapsed, .pb.gz, .svg,\n"
            ".speedscope.json, .samples.json, .txt, .md or .json. The default is wick.html.\n\n"
            "Exits as the command did; 124 after --timeout, 125 if wick failed, 126 or 127 if\n"
            "it could not run.\n\n"
            "Examples:\n"
            "  wick record -- make -j8\n"
            "  wick record -o app.html -o app.pb.gz -i 250us -- ./app input.txt\n"
            "  wick record -d 30s -- nginx        follow a daemon for 30 seconds\n",
        .options_first = true, .run = run_record);
