/* Criterion's report, and the lines of Rust's own harness, which Criterion can print too. */
#include "compare/harness/harness.h"

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    /* The middle figure is the estimate. A long name has a line of its own. */
    static struct line_pattern result = {
        .source = "^(.*[^ ])? +time: +\\[[0-9.]+ [^ ]+ ([0-9.]+) ([^ ]+) [0-9.]+ [^ %]+\\]",
        .needle = "time:"};
    static struct line_pattern phase = {.source = "^Benchmarking .*: (Collecting|Analyzing)",
                                        .needle = "Benchmarking"};
    static struct line_pattern builtin = {
        .source = "^test (.*[^ ]) +\\.\\.\\. bench: +([0-9,.]+) (ns)/iter", .needle = "bench:"};
    /* Cargo names each program that it starts. */
    static struct line_pattern program = {.source = "^ +Running .*/([^/]+)-[0-9a-f]{16}\\)?$",
                                          .needle = "Running "};
    struct output_span span = {0};
    const char *previous = "";
    char *scope = xstrdup("");
    bool is_ours = false;
    vector_each (line, &output->lines) {
        if (line_matches(&program, line->text)) {
            replace_text(&scope, group_text(&program, 1));
            replace_text(&scope, concat(scope, "::", NULL));
        } else if (line_matches(&phase, line->text)) {
            *(group_is(&phase, 1, "Collecting") ? &span.begin : &span.end) = line->end;
            is_ours = true;
        } else if (line_matches(&result, line->text)) {
            char *name = line->text[0] == ' ' ? xstrdup(previous) : group_text(&result, 1);
            span.end = span.end ?: line->end;
            harness_add_case(cases,
                             (struct harness_case){xstrdup(scope), name,
                                                   .ns = group_time(&result, 2), .span = span});
            span = (struct output_span){0};
            is_ours = true;
        } else if (line_matches(&builtin, line->text)) {
            harness_add_case(cases, (struct harness_case){xstrdup(scope), group_text(&builtin, 1),
                                                          .ns = group_time(&builtin, 2),
                                                          .span.end = line->end});
            is_ours = true;
        }
        previous = line->text;
    }
    free(scope);
    return is_ours;
}

const struct harness criterion = {
    "Criterion", read_output,
    .frame_marks = {"criterion::routine::Routine", "criterion::analysis::common"},
    .library_mark = "criterion::"};
