/* Go's benchmark data format, as `go test -bench` prints it, plain or inside the events of -json.
 */
#include "compare/harness/harness.h"

#include "common/macros.h"

#include <jansson.h>

struct reading {
    struct harness_cases *cases;
    char *first_package, *package;
    char *name; /* of the case that has begun; its own output may come before its figures */
    bool is_ours;
};

static void replace(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

/* "BenchmarkSort/size=8-16" is run by BenchmarkSort. */
static char *function_of(const char *name)
{
    return xstrndup(name, strcspn(name, "/-"));
}

static void read_line(struct reading *reading, const char *line, size_t end)
{
    static struct line_pattern name = {.source = "^(Benchmark([^a-z \t][^ \t]*)?)([ \t]|$)",
                                       .needle = "Benchmark"};
    static struct line_pattern figures = {.source = "(^|[ \t])[0-9]+[ \t]+([0-9.e+]+) ns/op",
                                          .needle = " ns/op"};
    if (strncmp(line, "pkg: ", 5) == 0) {
        replace(&reading->package, xstrdup(line + 5));
        reading->first_package = reading->first_package ?: xstrdup(line + 5);
    }
    reading->cases->has_unreadable |= reading->is_ours && strstr(line, "--- FAIL: Benchmark");
    if (line_matches(&name, line))
        replace(&reading->name, group_text(&name, 1));
    if (!reading->name || !line_matches(&figures, line))
        return;
    reading->is_ours = true;
    /* Names repeat between packages. */
    bool is_first = !reading->package || strcmp(reading->package, reading->first_package) == 0;
    harness_add_case(
        reading->cases,
        (struct harness_case){is_first ? xstrdup(reading->name)
                                       : concat(reading->package, ".", reading->name, NULL),
                              function_of(reading->name),
                              group_number(&figures, 2, COMMA_GROUPS_DIGITS), .span.end = end});
    replace(&reading->name, NULL);
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    struct reading reading = {.cases = cases};
    vector_each (line, &output->lines) {
        json_t *event = line->text[0] == '{' ? json_loads(line->text, 0, NULL) : NULL;
        const char *inner = json_string_value(json_object_get(event, "Output"));
        char *text = xstrndup(inner ?: line->text, strcspn(inner ?: line->text, "\n"));
        read_line(&reading, text, line->end);
        free(text);
        json_decref(event);
    }
    free(reading.first_package);
    free(reading.package);
    free(reading.name);
    return reading.is_ours;
}

const struct harness go_bench = {"go test -bench",
                                 {"testing.(*B).runN"},
                                 "(^|[ /])go test .*-bench[ =]|-test\\.bench[ =]",
                                 read_output};
