/* nanobench's Markdown tables. A case is judged by its median. A table's title is its scope, and
 * the columns before the time are its parameters. It prints no mean, but it fits each epoch to a
 * set time, so its total grows if a few of them were slow. */
#include "compare/harness/harness.h"

#include "common/macros.h"
#include "util/text.h"

typedef VECTOR(char *) cell_list;

struct columns {
    char *text;       /* of the header, cut apart */
    cell_list titles; /* the last is the table's own; none outside a table */
    size_t time;      /* the rate is the next */
    double unit_ns;
};

/* The last of at most count cells has the rest of the line. */
static cell_list split_row(char *text, size_t count)
{
    cell_list cells = {0};
    for (char *rest = text + strlen("|"); rest;)
        vector_push(&cells, trimmed(strsep(&rest, cells.count + 1 == count ? "" : "|")));
    return cells;
}

static void read_header(struct columns *columns, const char *line)
{
    replace_text(&columns->text, xstrdup(line));
    vector_free(&columns->titles);
    columns->titles = split_row(columns->text, 0);
    columns->unit_ns = 0;
    for (size_t i = 0; i + 2 < columns->titles.count && !columns->unit_ns; i++) {
        const char *title = columns->titles.items[columns->time = i];
        columns->unit_ns = strchr(title, '/') ? unit_ns(title, strcspn(title, "/")) : 0;
    }
    if (!columns->unit_ns)
        columns->titles.count = 0;
}

/* The name is between backticks, in which a backtick is doubled. A warning may follow it. */
static char *name_of(const char *cell)
{
    char *name = xstrdup(cell), *end = name;
    for (const char *next = strchrnul(cell, '`');
         *next && *++next && (*next != '`' || *++next == '`');)
        *end++ = *next;
    *end = '\0';
    return name;
}

static struct printed number_in(const char *cell)
{
    return printed_number(cell, strlen(cell), COMMA_GROUPS_DIGITS);
}

static void read_row(const struct columns *columns, char *const *cells, size_t end,
                     struct harness_cases *cases)
{
    char *const *titles = columns->titles.items;
    size_t last = columns->titles.count - 1;
    char *name = name_of(cells[last]);
    for (size_t i = 0; i < columns->time; i++)
        if (strcmp(titles[i], "relative") != 0 && *cells[i])
            replace_text(&name, concat(name, " ", titles[i], "=", cells[i], NULL));
    /* The time and the rate both have two decimals, so the larger is the more exact. */
    struct printed ns = printed_times(number_in(cells[columns->time]), columns->unit_ns);
    struct printed by_rate = printed_per(number_in(cells[columns->time + 1]), 1e9);
    if (strstr(titles[columns->time + 1], "/s") && by_rate.value > 0 && by_rate.step < ns.step)
        ns = by_rate;
    struct printed total = {0};
    if (strcmp(titles[last - 1], "total") == 0)
        total = printed_times(number_in(cells[last - 1]), 1e9);
    harness_add_case(cases,
                     (struct harness_case){concat(titles[last], " > ", NULL), name, .ns = ns,
                                           .mean_ns = MAX(total.value, total.step / 2),
                                           .mean_step_ns = total.step,
                                           .function = xstrdup("Bench::run"), .span.end = end});
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    struct columns columns = {0};
    bool is_ours = false;
    vector_each (line, &output->lines) {
        if (line->text[0] != '|')
            continue;
        if (strstr(line->text, " err% |")) {
            read_header(&columns, line->text);
            is_ours |= columns.titles.count > 0;
        } else if (columns.titles.count && strchr(line->text, '`')) {
            char *text = xstrdup(line->text);
            cell_list cells = split_row(text, columns.titles.count);
            if (cells.count == columns.titles.count)
                read_row(&columns, cells.items, line->end, cases);
            vector_free(&cells);
            free(text);
        }
    }
    vector_free(&columns.titles);
    free(columns.text);
    return is_ours;
}

const struct harness nanobench = {"nanobench", read_output,
                                  .frame_marks = {"ankerl::nanobench::Bench::run"},
                                  .library_mark = "ankerl::nanobench::"};
