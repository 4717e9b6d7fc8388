/* tinybench's table, as console.table prints it. A case is judged by its mean. */
#include "compare/harness/harness.h"

#include "common/macros.h"
#include "util/text.h"

#define BAR "\u2502"
#define CLOCK_COST_NS 500 /* generous, for each operation */
enum { INDEX, NAME, FIRST_FIGURE };

typedef VECTOR(char *) cell_list;

struct columns {
    size_t count; /* 0 outside a table */
    size_t mean, samples, error;
    double unit_ns;
};

/* Cuts the text apart from its end. All that is left over belongs to the name, which may hold a
 * bar. */
static cell_list split_row(char *text, size_t count)
{
    cell_list cells = {0};
    for (char *bar = text; (bar = strstr(bar, BAR));)
        vector_push(&cells, bar += strlen(BAR));
    size_t extra = count && cells.count > count + 1 ? cells.count - count - 1 : 0;
    for (size_t i = FIRST_FIGURE; i + extra < cells.count; i++)
        cells.items[i] = cells.items[i + extra];
    cells.count -= extra + !!cells.count;
    for (size_t i = 0; i < cells.count; i++) {
        cells.items[i + 1][-(int)strlen(BAR)] = '\0';
        char *cell = trimmed(cells.items[i]);
        size_t length = strlen(cell);
        bool is_quoted = length >= 2 && strchr("'\"`", *cell) && cell[length - 1] == *cell;
        cell[length - is_quoted] = '\0';
        cells.items[i] = cell + is_quoted;
    }
    return cells;
}

/* The titles changed in versions 3.0 and 3.1. */
static struct columns read_header(const cell_list *titles)
{
    static struct line_pattern mean = {.source = "^(Average Time|Latency av[a-z]+) \\((.*)\\)$",
                                       .needle = ""};
    struct columns columns = {0};
    for (size_t i = FIRST_FIGURE; i < titles->count; i++) {
        if (line_matches(&mean, titles->items[i])) {
            columns.count = titles->count;
            columns.mean = i;
            columns.unit_ns = group_unit_ns(&mean, 2);
        }
        columns.samples = strcmp(titles->items[i], "Samples") == 0 ? i : columns.samples;
        columns.error = strcmp(titles->items[i], "Error") == 0 ? i : columns.error;
    }
    return columns;
}

static struct printed first_number(const char *cell)
{
    return printed_number(cell, strcspn(cell, " "), COMMA_GROUPS_DIGITS);
}

static void read_row(char *const *cells, const struct columns *columns, struct harness_cases *cases)
{
    struct printed ns = printed_times(first_number(cells[columns->mean]), columns->unit_ns);
    double samples = columns->samples ? first_number(cells[columns->samples]).value : 0;
    if (columns->error && *cells[columns->error] && strcmp(cells[columns->error], "N/A") != 0)
        harness_fail(cases, "its case %s failed", cells[NAME]);
    harness_add_case(cases, (struct harness_case){.name = xstrdup(cells[NAME]),
                                                  .ns = ns,
                                                  .timing = TIMING_ORDER,
                                                  .duration_ns = samples * ns.value,
                                                  .overhead_ns = samples * CLOCK_COST_NS});
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    struct columns columns = {0};
    bool is_ours = false;
    vector_each (line, &output->lines) {
        if (starts_with(line->text, "\u2514"))
            columns.count = 0;
        if (!starts_with(line->text, BAR))
            continue;
        char *text = xstrdup(line->text);
        cell_list cells = split_row(text, columns.count);
        if (!columns.count && cells.count > FIRST_FIGURE &&
            strcasecmp(cells.items[NAME], "Task name") == 0)
            columns = read_header(&cells);
        else if (columns.count && cells.count == columns.count)
            read_row(cells.items, &columns, cases);
        else if (columns.count)
            harness_fail(cases, "a row of its table is cut short");
        is_ours |= columns.count > 0;
        vector_free(&cells);
        free(text);
    }
    return is_ours;
}

const struct harness tinybench = {"tinybench", read_output, .file_mark = "/tinybench/dist/"};
