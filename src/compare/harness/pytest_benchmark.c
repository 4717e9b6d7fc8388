/* pytest-benchmark's tables. A case is judged by its median, or else its mean or its least time. */
#include "compare/harness/harness.h"

#include "common/macros.h"

struct columns {
    double unit_ns;
    int count, chosen;
};

static struct columns read_columns(const struct line_pattern *header)
{
    static const char *const preferred[] = {"Median", "Mean", "Min"};
    struct columns columns = {group_unit_ns(header, 1), 0, -1};
    size_t rank = COUNT_OF(preferred);
    char *titles = group_text(header, 2), *rest = titles;
    for (const char *title; (title = strsep(&rest, " "));) {
        if (!*title || *title == '(') /* as in "OPS (Kops/s)" */
            continue;
        for (size_t i = 0; i < rank; i++) {
            if (strcmp(title, preferred[i]) == 0) {
                rank = i;
                columns.chosen = columns.count;
            }
        }
        columns.count++;
    }
    free(titles);
    return columns;
}

/* From the right, since a name may hold spaces. A ratio in brackets may follow each figure. */
static void read_row(const struct output_line *line, struct columns columns,
                     struct harness_cases *cases)
{
    const char *text = line->text, *end = strchr(text, '\0');
    double ns = 0;
    for (int column = columns.count; column > 0 && end > text;) {
        while (end > text && end[-1] == ' ')
            end--;
        const char *start = end;
        while (start > text && start[-1] != ' ')
            start--;
        if (*start != '(' && --column == columns.chosen)
            ns = number_of(start, end - start, COMMA_GROUPS_DIGITS) * columns.unit_ns;
        end = start;
    }
    while (end > text && end[-1] == ' ')
        end--;
    char *name = xstrndup(text, end - text);
    harness_add_case(cases, (struct harness_case){name, xstrndup(name, strcspn(name, "[ ")), ns,
                                                  .span.end = line->end});
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern title = {.source = "^-+ benchmark.*: [0-9]+ tests -+$",
                                        .needle = " tests -"};
    static struct line_pattern header = {.source = "^Name \\(time in ([a-z]+)\\)(.*)$",
                                         .needle = "(time in "};
    struct columns columns = {0};
    int rules_left = 0; /* a table's rows lie between two lines of dashes */
    bool is_ours = false;
    vector_each (line, &output->lines) {
        is_ours = is_ours || line_matches(&title, line->text);
        if (line_matches(&header, line->text)) {
            columns = read_columns(&header);
            rules_left = 2;
            is_ours = true;
        } else if (rules_left && strncmp(line->text, "----", 4) == 0) {
            rules_left--;
        } else if (rules_left == 1) {
            read_row(line, columns, cases);
        }
    }
    return is_ours;
}

const struct harness pytest_benchmark = {"pytest-benchmark",
                                         {"py::BenchmarkFixture."},
                                         "--benchmark-(only|json|min-time|max-time)",
                                         read_output};
