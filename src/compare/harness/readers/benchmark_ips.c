/* benchmark-ips prints iterations a second, in its human or raw format. */
#include "compare/harness/harness.h"

#include "util/text.h"

#include <math.h>

static double scale_of(const struct line_pattern *row)
{
    static const char suffixes[] = "kMBTQ";
    const regmatch_t *suffix = &row->groups[4];
    const char *found =
        suffix->rm_eo > suffix->rm_so ? strchr(suffixes, row->line[suffix->rm_so]) : NULL;
    return found ? pow(1000, found - suffixes + 1) : 1;
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    /* A long name has a line of its own. */
    static struct line_pattern row = {
        .source = "^ *((.*[^ ]) +)?([0-9.]+)([kMBTQ]?) +\\([^)]*%\\) i/s", .needle = " i/s"};
    const char *previous = "";
    bool is_ours = false;
    vector_each (line, &output->lines) {
        if (starts_with(line->text, "Calculating ------")) {
            cases->last_end = line->end;
            is_ours = true;
        } else if (is_ours && line_matches(&row, line->text)) {
            struct printed per_s = printed_times(group_number(&row, 3), scale_of(&row));
            harness_add_case(cases, (struct harness_case){.name = row.groups[1].rm_so < 0
                                                                      ? xstrdup(previous)
                                                                      : group_text(&row, 2),
                                                          .ns = printed_per(per_s, 1e9),
                                                          .span.end = line->end});
        }
        previous = line->text;
    }
    return is_ours;
}

const struct harness benchmark_ips = {"benchmark-ips", read_output,
                                      .frame_marks = {"Benchmark::IPS::Job"},
                                      .library_mark = "Benchmark::IPS"};
