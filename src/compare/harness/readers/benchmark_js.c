/* Benchmark.js prints nothing itself. This is the text of a finished case, which a suite's "cycle"
 * listener prints by custom. */
#include "compare/harness/harness.h"

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern result = {
        .source = "^ *(.*[^ ]) +x +([0-9,.]+) ops/sec .*% \\([0-9]+ runs? sampled\\)",
        .needle = " sampled)"};
    bool is_ours = false;
    vector_each (line, &output->lines) {
        if (!line_matches(&result, line->text))
            continue;
        harness_add_case(cases,
                         (struct harness_case){.name = group_text(&result, 1),
                                               .ns = printed_per(group_number(&result, 2), 1e9),
                                               .span.end = line->end});
        is_ours = true;
    }
    return is_ours;
}

const struct harness benchmark_js = {"Benchmark.js", read_output,
                                     .file_mark = "/benchmark/benchmark.js"};
