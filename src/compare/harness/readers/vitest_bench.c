/* The tables of `vitest bench`. A case is judged by its rate, which has more digits than its mean.
 * Above each table stand its file and suites: on one line, or each indented below the last. */
#include "compare/harness/harness.h"

#include "common/macros.h"
#include "util/text.h"

#define WARM_UP_NS 1e8    /* unless the case chose another */
#define CLOCK_COST_NS 500 /* generous, for each operation */
enum { MAX_DEPTH = 32 };

/* If a case throws, Vitest leaves out its suite's table, says this in its summary, and exits with
 * 0. */
#define FAILED "    NaNx faster than "

struct reading {
    struct harness_cases *cases;
    char *titles[MAX_DEPTH];  /* by half their indentation */
    struct string_table rows; /* with their scopes */
    bool is_ours;
};

static void set_title(struct reading *reading, size_t depth, char *title)
{
    for (size_t i = depth; i < MAX_DEPTH; i++)
        replace_text(&reading->titles[i], NULL);
    reading->titles[depth] = title;
}

/* A title may end in a count of cases and in a time. */
static void read_title(struct reading *reading, const struct line_pattern *title)
{
    static struct line_pattern ending = {
        .source = "( \\([0-9]+( tests?)?( \\| [0-9a-z ]+)*\\))?( [0-9]+ms)?$", .needle = ""};
    char *text = group_text(title, 3);
    if (line_matches(&ending, text))
        text[ending.groups[0].rm_so] = '\0';
    set_title(reading, MIN(title->groups[1].rm_eo / 2, MAX_DEPTH - 1), text);
}

static char *scope_of(const struct reading *reading)
{
    char *scope = xstrdup("");
    for (size_t i = 0; i < MAX_DEPTH; i++)
        if (reading->titles[i])
            replace_text(&scope, concat(scope, reading->titles[i], " > ", NULL));
    return scope;
}

static void read_row(struct reading *reading, const struct line_pattern *row)
{
    /* Some tables are printed twice. */
    char *scope = scope_of(reading), *whole = concat(scope, row->line, NULL);
    size_t known = reading->rows.strings.count;
    bool is_new = string_table_intern(&reading->rows, whole, strlen(whole)) == known;
    struct printed ns = printed_per(group_number(row, 3), 1e9);
    double samples = group_number(row, 5).value;
    /* Version 5 dropped the dot before a name, and sorts the rows by speed. */
    bool is_in_order = !group_is(row, 1, "");
    if (is_new)
        harness_add_case(reading->cases, (struct harness_case){
                                             xstrdup(scope), group_text(row, 2), .ns = ns,
                                             .timing = is_in_order ? TIMING_ORDER : TIMING_UNKNOWN,
                                             .duration_ns = samples * ns.value,
                                             .overhead_ns = WARM_UP_NS + samples * CLOCK_COST_NS});
    free(scope);
    free(whole);
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern header = {.source = "^ +name +hz +min +max +mean .* samples",
                                         .needle = " rme "};
    static struct line_pattern title = {.source = "^( +)(\u2713|\u276f|\u00d7) (.*)$",
                                        .needle = " "};
    static struct line_pattern row = {.source =
                                          "^ +(\u00b7 |\u2713 |\u00d7 )?(.*[^ ])  +([0-9,.]+)( "
                                          "+[0-9,.]+){7} +\u00b1[^ ]*% +([0-9]+)",
                                      .needle = "% "};
    if (!strstr(output->bytes, "p999"))
        return false;
    struct reading reading = {.cases = cases};
    vector_each (line, &output->lines) {
        if (line_matches(&header, line->text))
            reading.is_ours = true;
        else if (reading.is_ours && line_matches(&row, line->text) &&
                 !strstr(line->text, "(baseline)"))
            read_row(&reading, &row);
        else if (line_matches(&title, line->text))
            read_title(&reading, &title);
        else if (starts_with(line->text, FAILED))
            harness_fail(cases, "its case %s failed", line->text + strlen(FAILED));
    }
    set_title(&reading, 0, NULL);
    string_table_free(&reading.rows);
    return reading.is_ours;
}

const struct harness vitest_bench = {
    "vitest bench", read_output, .command_pattern = "(^|[ /])vitest(\\.mjs)? bench( |$)",
    .driver_mark = "/vitest/dist/chunks/cli-api.", .has_workers = true};
