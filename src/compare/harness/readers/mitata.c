/* mitata's default, Markdown and JSON formats. A case is judged by its mean. */
#include "compare/harness/harness.h"

#include "util/text.h"

#include <jansson.h>

static char *scope_of(const char *group)
{
    return group && *group ? concat(group, " > ", NULL) : xstrdup("");
}

static bool read_tables(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern header = {.source =
                                             "^benchmark +(avg \\(min|time \\(avg\\) +\\(min)|^\\| "
                                             "(.*[^ ])? +\\| +avg \\| +min \\| +p75 \\|",
                                         .needle = "avg"};
    static struct line_pattern result = {
        .source = "^(\\| )?(.*[^ |`]) +(\\| ` *)?([0-9.']+) ([^ ]+)/iter", .needle = "/iter"};
    /* The padding tells a row from what the program itself prints. */
    static struct line_pattern error = {.source = "^(\\| )?(.*[^ |])(  +| +\\| )error: ",
                                        .needle = " error: "};
    static const char bullet[] = "\u2022 ";
    char *scope = xstrdup("");
    const char *previous = "";
    bool is_ours = false;
    vector_each (line, &output->lines) {
        if (line_matches(&header, line->text)) {
            char *title = group_text(&header, 2);
            replace_text(&scope,
                         scope_of(starts_with(title, bullet) ? title + strlen(bullet) : ""));
            free(title);
            cases->last_end = line->end;
            is_ours = true;
        } else if (is_ours && starts_with(line->text, "--------")) { /* begins each group */
            replace_text(&scope,
                         scope_of(starts_with(previous, bullet) ? previous + strlen(bullet) : ""));
        } else if (is_ours && line_matches(&result, line->text)) {
            harness_add_case(cases, (struct harness_case){xstrdup(scope), group_text(&result, 2),
                                                          .ns = group_time(&result, 4),
                                                          .span.end = line->end});
        } else if (is_ours && line_matches(&error, line->text)) {
            char *name = group_text(&error, 2);
            harness_fail(cases, "its case %s failed", name);
            free(name);
        }
        previous = line->text;
    }
    free(scope);
    return is_ours;
}

static void read_run(json_t *run, const char *group, struct harness_cases *cases)
{
    const char *name = json_string_value(json_object_get(run, "name")) ?: "";
    double ns = json_number_value(json_object_get(json_object_get(run, "stats"), "avg"));
    if (json_object_get(run, "error"))
        harness_fail(cases, "its case %s failed", name);
    harness_add_case(cases, (struct harness_case){scope_of(group), xstrdup(name), .ns.value = ns,
                                                  .timing = TIMING_UNKNOWN});
}

/* The document is one line, which is too long for the list of lines. */
static bool read_json(const char *bytes, struct harness_cases *cases)
{
    bool is_ours = false;
    for (const char *next = bytes; (next = strstr(next, "{\"layout\":["));) {
        size_t length = strcspn(next, "\n"), i, j;
        json_t *document = json_loadb(next, length, JSON_DECODE_INT_AS_REAL, NULL), *trial, *run;
        json_array_foreach(json_object_get(document, "benchmarks"), i, trial)
        {
            double place = json_number_value(json_object_get(trial, "group"));
            json_t *group = place >= 0 && place < MAX_CASES
                                ? json_array_get(json_object_get(document, "layout"), place)
                                : NULL;
            json_array_foreach(json_object_get(trial, "runs"), j, run)
                read_run(run, json_string_value(json_object_get(group, "name")), cases);
            is_ours = true;
        }
        json_decref(document);
        next += length;
    }
    return is_ours;
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    return read_tables(output, cases) || read_json(output->bytes, cases);
}

const struct harness mitata = {"mitata", read_output, .file_mark = "/mitata/src/"};
