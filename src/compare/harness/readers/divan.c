/* divan's tree. Its root is the crate, and its branches are modules, functions, types and
 * arguments. A case is judged by its median. */
#include "compare/harness/harness.h"

#include "util/text.h"

#define BAR "\u2502"
#define TIME "([0-9.]+) ([^ ]+) +" BAR
enum { DIGITS = 4, MAX_DEPTH = 32, INDENT_COLUMNS = 3 };

struct reading {
    struct harness_cases *cases;
    char *path[MAX_DEPTH]; /* from the crate to the latest branch */
    size_t depth;          /* 0 outside a tree */
    bool is_running;       /* the latest branch is a case; its own output may precede its figures */
};

/* Two spaces end a name. */
static void enter(struct reading *reading, size_t depth, const char *text)
{
    const char *end = strstr(text, "  ") ?: strchr(text, '\0');
    replace_text(&reading->path[depth], xstrndup(text, end - text));
    reading->depth = depth + 1;
}

static void add_case(struct reading *reading, struct harness_case result)
{
    result.scope = concat(reading->path[0], "::", NULL);
    result.name = xstrdup(reading->path[1]);
    for (size_t i = 2; i < reading->depth; i++)
        replace_text(&result.name, concat(result.name, "::", reading->path[i], NULL));
    /* With an argument or a type at its end, no function has this name, and the span tells. */
    result.function = concat(result.scope, result.name, NULL);
    harness_add_case(reading->cases, result);
    reading->is_running = false;
}

static void read_branch(struct reading *reading, const struct line_pattern *branch, size_t end)
{
    size_t columns = 0;
    for (const char *byte = branch->line; byte < branch->line + branch->groups[1].rm_eo; byte++)
        columns += (*byte & 0xc0) != 0x80;
    size_t depth = columns / INDENT_COLUMNS + 1;
    if (reading->is_running)
        add_case(reading, (struct harness_case){.span.end = end});
    if (depth > reading->depth || depth >= MAX_DEPTH) {
        harness_fail(reading->cases, "its tree of cases cannot be read");
        return;
    }
    const char *text = branch->line + branch->groups[0].rm_eo;
    enter(reading, depth, text);
    const char *rest = text + strlen(reading->path[depth]);
    rest += strspn(rest, " ");
    reading->is_running = !starts_with(rest, BAR);
    if (starts_with(rest, "(ignored)"))
        add_case(reading, (struct harness_case){.is_skipped = true, .span.end = end});
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern header = {
        .source = "  fastest +" BAR " slowest +" BAR " median +" BAR, .needle = "fastest"};
    static struct line_pattern branch = {.source = "^((" BAR "  |   )*)(\u251c|\u2570)\u2500 ",
                                         .needle = "\u2500 "};
    static struct line_pattern figures = {.source = TIME " " TIME " " TIME "( ([0-9.]+) ([^ ]+))?",
                                          .needle = BAR};
    struct reading reading = {.cases = cases};
    vector_each (line, &output->lines) {
        if (line_matches(&header, line->text)) {
            if (reading.is_running)
                add_case(&reading, (struct harness_case){.span.end = line->end});
            enter(&reading, 0, line->text);
            cases->last_end = line->end;
        } else if (reading.depth && line_matches(&branch, line->text)) {
            read_branch(&reading, &branch, line->end);
        }
        if (reading.is_running && line_matches(&figures, line->text)) {
            struct printed median = group_number(&figures, 5);
            /* divan counts the 0 of "0.312" as a digit. */
            median = printed_to_digits(median, DIGITS - (median.value < 1));
            add_case(&reading,
                     (struct harness_case){.ns = printed_times(median, group_unit_ns(&figures, 6)),
                                           .mean_ns = group_time(&figures, 8).value,
                                           .span.end = line->end});
        }
    }
    if (reading.is_running)
        add_case(&reading, (struct harness_case){0});
    for (size_t i = 0; i < MAX_DEPTH; i++)
        free(reading.path[i]);
    return reading.depth > 0;
}

/* A release build inlines the loop, which then has a frame only with debug information. */
const struct harness divan = {
    "divan", read_output, .frame_marks = {"divan::Divan::run_action", "BenchContext::bench_loop"},
    .library_mark = "divan::"};
