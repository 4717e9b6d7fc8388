/* pytest-benchmark's tables. A case is judged by its median, or else its mean or its least time. */
#include "compare/harness/harness.h"

#include "common/macros.h"
#include "util/text.h"

/* Names lack their file and class unless this is asked for. Only a pytest that has the plugin knows
 * the option, so it cannot be given from the start. */
static const struct harness_request long_names = {"PYTEST_ADDOPTS", "--benchmark-name=long", true};

struct columns {
    double unit_ns;
    int count, chosen, mean;
};

static struct columns read_columns(const struct line_pattern *header)
{
    static const char *const preferred[] = {"Median", "Mean", "Min"};
    struct columns columns = {group_unit_ns(header, 1), 0, -1, -1};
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
        if (strcmp(title, "Mean") == 0)
            columns.mean = columns.count;
        columns.count++;
    }
    free(titles);
    return columns;
}

/* The name is "test_a[x]", or in full "tests/a.py::Class::test_a[x]". */
static void add_case(struct harness_cases *cases, const char *name, struct printed ns,
                     double mean_ns)
{
    const char *end = name + strcspn(name, "["), *own = name;
    for (const char *at = name; (at = strstr(at, "::")) && at < end;)
        own = at += strlen("::");
    char *path = xstrndup(name, own > name ? strcspn(name, ":") : 0);
    harness_add_case(cases, (struct harness_case){xstrndup(name, own - name), xstrdup(own),
                                                  .ns = ns, .mean_ns = mean_ns,
                                                  .function = xstrndup(own, strcspn(own, "[ ")),
                                                  .file = *path ? concat("/", path, NULL) : NULL,
                                                  .timing = TIMING_UNKNOWN});
    free(path);
}

/* From the right, since a name may hold spaces. A ratio in brackets may follow each figure. */
static void read_row(const struct output_line *line, struct columns columns,
                     struct harness_cases *cases)
{
    const char *text = line->text, *end = strchr(text, '\0');
    struct printed ns = {0};
    double mean_ns = 0;
    for (int column = columns.count; column > 0 && end > text;) {
        while (end > text && end[-1] == ' ')
            end--;
        const char *start = end;
        while (start > text && start[-1] != ' ')
            start--;
        if (*start != '(') {
            struct printed figure = printed_times(
                printed_number(start, end - start, COMMA_GROUPS_DIGITS), columns.unit_ns);
            if (--column == columns.chosen)
                ns = figure;
            else if (column == columns.mean)
                mean_ns = figure.value;
        }
        end = start;
    }
    while (end > text && end[-1] == ' ')
        end--;
    char *name = xstrndup(text, end - text);
    add_case(cases, name, ns, mean_ns);
    free(name);
}

/* Rows are sorted by time, so their order cannot tell two of one name apart. */
static void check_names(struct harness_cases *cases, size_t first)
{
    struct string_table seen = {0};
    for (size_t i = first; i < cases->list.count; i++) {
        char *name = concat(cases->list.items[i].scope, cases->list.items[i].name, NULL);
        if (string_table_intern(&seen, name, strlen(name)) != i - first) {
            cases->request = &long_names;
            harness_fail(cases, "two of its cases are named %s. Give pytest %s", name,
                         long_names.words);
        }
        free(name);
    }
    string_table_free(&seen);
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern title = {.source = "^-+ benchmark.*: [0-9]+ tests -+$",
                                        .needle = " tests -"};
    static struct line_pattern header = {.source = "^Name \\(time in ([a-z]+)\\)(.*)$",
                                         .needle = "(time in "};
    struct columns columns = {0};
    int rules_left = 0; /* a table's rows lie between two lines of dashes */
    size_t first = cases->list.count;
    bool is_ours = false;
    vector_each (line, &output->lines) {
        is_ours = is_ours || line_matches(&title, line->text);
        if (line_matches(&header, line->text)) {
            columns = read_columns(&header);
            rules_left = 2;
            is_ours = true;
        } else if (rules_left && starts_with(line->text, "----")) {
            rules_left--;
        } else if (rules_left == 1) {
            read_row(line, columns, cases);
        }
    }
    check_names(cases, first);
    return is_ours;
}

const struct harness pytest_benchmark = {
    "pytest-benchmark", read_output, .frame_marks = {"BenchmarkFixture._raw"},
    .library_mark = "/pytest_benchmark/fixture.py",
    .command_pattern = "--benchmark-(only|json|min-time|max-time)"};
