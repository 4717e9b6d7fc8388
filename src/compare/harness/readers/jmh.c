/* JMH's closing table. How a row spells its package, and which columns of parameters there are,
 * depends on the other rows. So a case's package comes from the heading of its run. */
#include "compare/harness/harness.h"

#include "common/macros.h"
#include "util/text.h"

/* A score has three decimals, and its unit is seconds unless the benchmark chose another. */
static const struct harness_request more_digits = {"JAVA_TOOL_OPTIONS", "-Djmh.scorePrecision=12",
                                                   true};

struct heading {
    const char *benchmark;  /* "a.b.Sort.quick" */
    const char *parameters; /* "(size = 100, order = random)", or "" */
    const char *mode;       /* as the table has it */
    struct output_span span;
    bool has_failed, has_row;
};

struct reading {
    struct harness_cases *cases;
    VECTOR(struct heading) headings;
    const char *mode;
};

/* Where "Sort.quick" begins in "a.b.Sort.quick". */
static const char *class_of(const char *benchmark)
{
    const char *start = strrchr(benchmark, '.') ?: benchmark;
    while (start > benchmark && start[-1] != '.')
        start--;
    return start;
}

/* The table drops the packages that all rows share, or cuts them to their first letters. */
static bool abbreviates(const char *shown, const char *full)
{
    const char *left = class_of(shown), *right = class_of(full);
    if (strcmp(left, right) != 0)
        return false;
    while (left > shown && right > full) {
        const char *end = --left;
        for (right--; right > full && right[-1] != '.';)
            right--;
        while (left > shown && left[-1] != '.')
            left--;
        if (strncmp(left, right, end - left) != 0)
            return false;
    }
    return left == shown;
}

static struct harness_case case_of(const char *benchmark, const char *parameters, const char *mode)
{
    const char *class = class_of(benchmark);
    return (struct harness_case){xstrndup(benchmark, class - benchmark),
                                 concat(class, parameters, " ", mode, NULL),
                                 .function = xstrdup(class)};
}

/* Each value with a space before it. N/A stands under a parameter of another benchmark. */
static char *parameters_of_row(char *columns)
{
    char *values = xstrdup("");
    for (const char *word; (word = strsep(&columns, " "));)
        if (*word && strcmp(word, "N/A") != 0)
            replace_text(&values, concat(values, " ", word, NULL));
    return values;
}

static char *parameters_of_heading(const char *list)
{
    char *values = xstrdup("");
    for (const char *next = list; (next = strstr(next, " = "));) {
        next += strlen(" = ");
        const char *end = strstr(next, ", ") ?: strrchr(next, ')') ?: next;
        replace_text(&values, xasprintf("%s %.*s", values, (int)(end - next), next));
    }
    return values;
}

/* From "ops/ms" or "us/op". */
static struct printed time_of(const char *figures)
{
    /* The count may be missing, and so may the error between the score and its unit. */
    static struct line_pattern score = {
        .source = "^ +([0-9]+ +)?([0-9]+[.,][0-9]+) (.* )?(ops/([a-z]+)|([a-z]+)/op) *$",
        .needle = "op"};
    if (!line_matches(&score, figures))
        return (struct printed){0, 1};
    const regmatch_t *digits = &score.groups[2];
    struct printed number =
        printed_number(figures + digits->rm_so, digits->rm_eo - digits->rm_so, COMMA_IS_POINT);
    double period_ns = group_unit_ns(&score, 5);
    return period_ns ? printed_per(number, period_ns)
                     : printed_times(number, group_unit_ns(&score, 6));
}

static void read_row(struct reading *reading, const struct line_pattern *row, size_t end)
{
    char *shown = group_text(row, 1), *columns = group_text(row, 2), *mode = group_text(row, 3);
    char *parameters = parameters_of_row(columns);
    /* The rows of one benchmark are in the order of its runs. */
    struct heading *found = NULL;
    vector_each (heading, &reading->headings)
        if (!found && !heading->has_row && !heading->has_failed &&
            abbreviates(shown, heading->benchmark))
            found = heading;
    struct harness_case result = case_of(found ? found->benchmark : shown, parameters, mode);
    result.ns = time_of(row->line + row->groups[4].rm_so);
    result.span = found ? found->span : (struct output_span){end, end};
    if (found)
        found->has_row = true;
    if (printed_is_coarse(result.ns))
        reading->cases->request = &more_digits;
    harness_add_case(reading->cases, result);
    free(shown);
    free(columns);
    free(mode);
    free(parameters);
}

static const char *after(const char *line, const char *start)
{
    return starts_with(line, start) ? line + strlen(start) : NULL;
}

static void read_heading(struct reading *reading, const struct output_line *line)
{
    static const char *const modes[][2] = {
        {"Throughput", "thrpt"}, {"Average", "avgt"}, {"Sampling", "sample"}, {"Single", "ss"}};
    size_t count = reading->headings.count;
    struct heading *last = count ? &reading->headings.items[count - 1] : NULL;
    const char *text;
    if ((text = after(line->text, "# Benchmark mode: "))) {
        for (size_t i = 0; i < COUNT_OF(modes); i++)
            reading->mode = starts_with(text, modes[i][0]) ? modes[i][1] : reading->mode;
    } else if ((text = after(line->text, "# Benchmark: ")) && count <= MAX_CASES) {
        vector_push(&reading->headings,
                    (struct heading){text, "", reading->mode, .span = {line->end, line->end}});
    } else if (last && (text = after(line->text, "# Parameters: "))) {
        last->parameters = text;
    } else if (last && starts_with(line->text, "Result \"")) {
        last->span.end = line->end;
        last->has_failed = false; /* other forks gave a result */
    } else if (last &&
               (strstr(line->text, "<failure>") || starts_with(line->text, "<forked VM failed"))) {
        last->has_failed = true;
    }
}

/* JMH goes on after an exception, which is also how a benchmark skips a mix of parameters. */
static void add_failed(const struct reading *reading)
{
    vector_each (heading, &reading->headings) {
        if (!heading->has_failed)
            continue;
        char *parameters = parameters_of_heading(heading->parameters);
        struct harness_case result = case_of(heading->benchmark, parameters, heading->mode);
        result.is_skipped = true;
        result.span = heading->span;
        harness_add_case(reading->cases, result);
        free(parameters);
    }
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern header = {.source = "^Benchmark .* Mode +Cnt +Score +Error +Units",
                                         .needle = "Score"};
    /* A secondary result has a colon in its name. */
    static struct line_pattern row = {.source = "^([^ :]+)( .*)? (thrpt|avgt|sample|ss)( .*)$",
                                      .needle = "op"};
    struct reading reading = {cases, .mode = ""};
    bool is_ours = false, in_table = false;
    vector_each (line, &output->lines) {
        is_ours = is_ours || starts_with(line->text, "# JMH ");
        in_table = in_table || line_matches(&header, line->text);
        if (in_table && !cases->failure && line_matches(&row, line->text))
            read_row(&reading, &row, line->end);
        else
            read_heading(&reading, line);
    }
    if (is_ours)
        add_failed(&reading);
    vector_free(&reading.headings);
    return is_ours || in_table;
}

const struct harness jmh = {"JMH", read_output, .frame_marks = {"org.openjdk.jmh.runner."},
                            .driver_mark = "org.openjdk.jmh.runner.Runner.runBenchmarks",
                            .has_workers = true};
