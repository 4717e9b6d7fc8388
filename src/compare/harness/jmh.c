/* JMH's closing table. Its rows are in the order of the runs, whose headings tell their times. */
#include "compare/harness/harness.h"

typedef VECTOR(struct output_span) span_list;

/* "a.b.Sort.quick" is run by Sort.quick. */
static char *function_of(const char *benchmark)
{
    const char *start = strrchr(benchmark, '.') ?: benchmark;
    while (start > benchmark && start[-1] != '.')
        start--;
    return xstrdup(start);
}

/* The benchmark, its parameters and its mode, with single spaces. */
static char *name_of(const struct line_pattern *row)
{
    char *name = xstrndup(row->line, row->groups[3].rm_eo), *end = name;
    for (const char *next = name; *next; next++)
        if (*next != ' ' || next[1] != ' ')
            *end++ = *next;
    *end = '\0';
    return name;
}

/* "ops/ms" or "us/op". */
static double time_of(const char *figures)
{
    /* The count may be missing, and so may the error between the score and its unit. */
    static struct line_pattern score = {
        .source = "^ +([0-9]+ +)?([0-9]+[.,][0-9]+) (.* )?(ops/([a-z]+)|([a-z]+)/op) *$",
        .needle = "op"};
    if (!line_matches(&score, figures))
        return 0;
    double number = group_number(&score, 2, COMMA_IS_POINT), per_ns = group_unit_ns(&score, 5);
    return per_ns && number ? per_ns / number : number * group_unit_ns(&score, 6);
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern header = {.source = "^Benchmark .* Mode +Cnt +Score +Error +Units",
                                         .needle = "Score"};
    /* A secondary result has a colon in its name. */
    static struct line_pattern row = {.source = "^([^ :]+)( .*)? (thrpt|avgt|sample|ss)( .*)$",
                                      .needle = "op"};
    span_list spans = {0};
    size_t first = cases->list.count;
    bool is_ours = false, in_table = false;
    vector_each (line, &output->lines) {
        is_ours = is_ours || strncmp(line->text, "# JMH ", 6) == 0;
        if (strncmp(line->text, "# Benchmark: ", 13) == 0)
            vector_push(&spans, (struct output_span){line->end, line->end});
        else if (strncmp(line->text, "Result \"", 8) == 0 && spans.count)
            spans.items[spans.count - 1].end = line->end;
        in_table = in_table || line_matches(&header, line->text);
        if (!in_table || !line_matches(&row, line->text))
            continue;
        char *benchmark = group_text(&row, 1);
        harness_add_case(cases, (struct harness_case){name_of(&row), function_of(benchmark),
                                                      time_of(line->text + row.groups[4].rm_so),
                                                      .span.end = line->end});
        free(benchmark);
    }
    for (size_t i = 0; spans.count == cases->list.count - first && i < spans.count; i++)
        cases->list.items[first + i].span = spans.items[i];
    vector_free(&spans);
    return is_ours || in_table;
}

const struct harness jmh = {"JMH", {"org.openjdk.jmh.runner."}, NULL, read_output};
