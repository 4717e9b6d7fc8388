/* Go's benchmark data format, as `go test -bench` prints it, plain or inside the events of -json.
 */
#include "compare/harness/harness.h"

#include "util/text.h"

#include <jansson.h>

struct reading {
    struct harness_cases *cases;
    char *scope;
    char *name;      /* of the case that has begun; its own output may come before its figures */
    bool has_result; /* in this program's output, so that the next one may repeat it */
    bool is_ours;
};

/* -count repeats a case at once. Within one program, Go gives no two cases one name. */
static void add(struct reading *reading, struct harness_case result)
{
    result.scope = xstrdup(reading->scope);
    /* "BenchmarkSort/size=8-16" is run by BenchmarkSort. */
    result.function = xstrndup(result.name, strcspn(result.name, "/-"));
    (reading->has_result ? harness_add_repetition : harness_add_case)(reading->cases, result);
    reading->has_result = true;
}

static void read_line(struct reading *reading, const char *line, size_t end)
{
    static struct line_pattern name = {.source = "^(Benchmark([^a-z \t][^ \t]*)?)([ \t]|$)",
                                       .needle = "Benchmark"};
    /* A case's trial run may have printed something without a newline. */
    static struct line_pattern late_name = {.source = "(Benchmark([^a-z \t][^ \t]*)?) *\t",
                                            .needle = "Benchmark"};
    static struct line_pattern figures = {.source = "([0-9])[ \t]+([0-9.e+]+) (ns)/op",
                                          .needle = " ns/op"};
    /* A case may report its own measures in place of the time. */
    static struct line_pattern other_figures = {
        .source = "^Benchmark[^\t]*\t *[0-9]+(\t +[0-9.]+ [^ ]+|$)", .needle = "\t"};
    static struct line_pattern outcome = {.source = "--- (FAIL|SKIP): (Benchmark[^ ]*)",
                                          .needle = ": Benchmark"};
    if (starts_with(line, "pkg: "))
        replace_text(&reading->scope, concat(line + strlen("pkg: "), ".", NULL));
    if (starts_with(line, "pkg: ") || strcmp(line, "PASS") == 0)
        reading->has_result = false;
    if (line_matches(&outcome, line)) {
        char *ended = group_text(&outcome, 2);
        if (group_is(&outcome, 1, "FAIL"))
            harness_fail(reading->cases, "its case %s failed", ended);
        else
            add(reading,
                (struct harness_case){.name = xstrdup(ended), .is_skipped = true, .span.end = end});
        free(ended);
        reading->is_ours = true;
    }
    if (line_matches(&name, line))
        replace_text(&reading->name, group_text(&name, 1));
    else if (line_matches(&late_name, line))
        replace_text(&reading->name, group_text(&late_name, 1));
    bool has_time = reading->name && line_matches(&figures, line);
    if (!has_time && !(reading->name && *reading->scope && line_matches(&other_figures, line)))
        return;
    reading->is_ours = true;
    add(reading,
        (struct harness_case){.name = reading->name,
                              .ns = has_time ? group_time(&figures, 2) : (struct printed){0},
                              .span.end = end});
    reading->name = NULL;
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    struct reading reading = {cases, .scope = xstrdup("")};
    vector_each (line, &output->lines) {
        json_t *event = line->text[0] == '{' ? json_loads(line->text, 0, NULL) : NULL;
        const char *inner = json_string_value(json_object_get(event, "Output"));
        char *text = xstrndup(inner ?: line->text, strcspn(inner ?: line->text, "\n"));
        read_line(&reading, text, line->end);
        free(text);
        json_decref(event);
    }
    free(reading.scope);
    free(reading.name);
    return reading.is_ours;
}

const struct harness go_bench = {
    "go test -bench", read_output, .frame_marks = {"testing.(*B).runN"}, .case_prefix = "Benchmark",
    .command_pattern = "(^|[ /])go test .*-bench[ =]|-test\\.bench[ =]"};
