/* The console reporter of Catch2, versions 2 and 3. A case is judged by its mean. Its scope is its
 * test case and sections, which stand between two rules above the table. */
#include "compare/harness/harness.h"

#include "util/text.h"

#define RULE "----------------------------------------"
#define DOTS "........................................"
#define TIME " +([0-9.e+-]+) (ns|us|ms|s|m)"
enum { DIGITS = 6, TITLE_INDENT = 5 }; /* without analysis, "samples" is justified to the right */

struct reading {
    struct harness_cases *cases;
    bool has_analysis; /* so the mean is on the line below the name */
    size_t name_width; /* of the first column; the case's own output may follow any column */
    char *scope, *name;
    double operations; /* of the case whose mean is to come, or 0 */
};

/* Catch2 wraps a long name over several lines. */
static void append_wrapped(char **text, const char *separator, const char *line)
{
    char *copy = xstrdup(line);
    if (strlen(*text) < MAX_LINE_BYTES)
        replace_text(text, concat(*text, **text ? separator : "", trimmed(copy), NULL));
    free(copy);
}

static void append_name(struct reading *reading, const char *line)
{
    char *column = xstrndup(line, reading->name_width);
    if (column[strspn(column, " ")])
        append_wrapped(&reading->name, " ", column);
    free(column);
}

/* The program's own lines are not padded to the column's width. */
static bool has_name_column(const struct reading *reading, const char *line)
{
    return line[0] != ' ' && strlen(line) >= reading->name_width &&
           starts_with(line + reading->name_width - 2, "  ");
}

static void add_case(struct reading *reading, const struct line_pattern *figures, int group)
{
    struct printed ns = printed_times(printed_to_digits(group_number(figures, group), DIGITS),
                                      group_unit_ns(figures, group + 1));
    harness_add_case(reading->cases,
                     (struct harness_case){concat(reading->scope, " > ", NULL), reading->name,
                                           .ns = ns, .function = xstrdup("BenchmarkFunction"),
                                           .timing = TIMING_PAUSES,
                                           .duration_ns = reading->operations * ns.value});
    reading->name = xstrdup("");
    reading->operations = 0;
}

static void read_table_line(struct reading *reading, const struct output_line *line)
{
    static struct line_pattern first = {.source = "^(.*[^ ])? +([0-9]+) +([0-9]+)" TIME "( .*)?$",
                                        .needle = " "};
    static struct line_pattern estimates = {.source = "^" TIME TIME TIME " *$", .needle = "  "};
    static struct line_pattern mean = {.source = "^" TIME " *$", .needle = " "};
    static const char failed[] = "Benchmark failed (";
    if (strstr(line->text, failed)) {
        harness_fail(reading->cases, "a case in %s failed", reading->scope);
    } else if (line_matches(&first, line->text)) {
        char *rest = group_text(&first, 1);
        append_name(reading, rest);
        free(rest);
        reading->operations = group_number(&first, 2).value * group_number(&first, 3).value;
        if (!reading->has_analysis)
            add_case(reading, &first, 4);
    } else if (reading->operations && line_matches(&estimates, line->text)) {
        add_case(reading, &estimates, 1);
    } else if (!reading->has_analysis && *reading->name && line_matches(&mean, line->text)) {
        add_case(reading, &mean, 1);
    } else if (!reading->operations && has_name_column(reading, line->text)) {
        append_name(reading, line->text);
    }
}

/* The heading ends with a rule, the place in the source, and this line of dots. */
static void read_heading(struct reading *reading, const struct output_line *first,
                         const struct output_line *dots)
{
    const struct output_line *rules[2] = {0};
    for (const struct output_line *line = dots; line > first && !rules[0];)
        if (starts_with((--line)->text, RULE))
            rules[!rules[1]] = line;
    replace_text(&reading->scope, xstrdup(""));
    for (const struct output_line *line = rules[0]; line && ++line < rules[1];)
        append_wrapped(&reading->scope, line->text[0] == ' ' ? " > " : " ", line->text);
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern header = {
        .source = "^(benchmark name +)samples +iterations +(est|mean)", .needle = "benchmark name"};
    struct reading reading = {cases, .scope = xstrdup(""), .name = xstrdup("")};
    const struct output_line *unread = output->lines.items;
    bool is_ours = false, in_table = false;
    vector_each (line, &output->lines) {
        if (line_matches(&header, line->text)) {
            reading.has_analysis = group_is(&header, 2, "est");
            reading.name_width = header.groups[1].rm_eo - (reading.has_analysis ? 0 : TITLE_INDENT);
            is_ours = in_table = true;
        } else if (starts_with(line->text, DOTS)) {
            read_heading(&reading, unread, line);
            replace_text(&reading.name, xstrdup(""));
            unread = line;
            in_table = false;
        } else if (in_table) {
            read_table_line(&reading, line);
        }
    }
    free(reading.scope);
    free(reading.name);
    return is_ours;
}

const struct harness catch2 = {"Catch2", read_output, .frame_marks = {"Catch::Benchmark::"}};
