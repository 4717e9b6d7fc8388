/* pyperf's line for each case, which has its mean. `pyperf timeit` gives its case no name. */
#include "compare/harness/harness.h"

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern result = {
        .source = "^((.*): )?Mean \\+- std dev: +([0-9.]+) ([A-Za-z]+) \\+- ",
        .needle = "Mean +- std dev:"};
    const char *previous = "";
    bool is_ours = false;
    vector_each (line, &output->lines) {
        /* --stats has the same line in its table, after the median. */
        if (!strstr(previous, "Median +- MAD:") && line_matches(&result, line->text)) {
            harness_add_case(cases, (struct harness_case){.name = group_is(&result, 2, "")
                                                                      ? xstrdup("timeit")
                                                                      : group_text(&result, 2),
                                                          .ns = group_time(&result, 3),
                                                          .function = xstrdup("WorkerTask.compute"),
                                                          .span.end = line->end});
            is_ours = true;
        }
        previous = line->text;
    }
    return is_ours;
}

const struct harness pyperf = {"pyperf",
                               read_output,
                               .file_mark = "/pyperf/_worker.py",
                               .command_pattern = "pyperf (timeit|command) ",
                               .driver_mark = "/pyperf/_manager.py",
                               .has_workers = true};
