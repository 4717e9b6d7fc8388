#include "run_output.h"

#include "common/macros.h"
#include "compare/harness/other_work.h"
#include "compare/per_count.h"
#include "util/text.h"

#include <stdio.h>
#include <sys/stat.h>

enum { MAX_OUTPUT_BYTES = 64 << 20 };

char *run_output_bytes(const char *path, size_t *size)
{
    struct stat status;
    FILE *file =
        stat(path, &status) == 0 && status.st_size <= MAX_OUTPUT_BYTES ? fopen(path, "re") : NULL;
    char *bytes = xmalloc(file ? status.st_size + 1 : 1);
    *size = file ? fread(bytes, 1, status.st_size, file) : 0;
    bytes[*size] = '\0';
    if (file)
        fclose(file);
    return bytes;
}

static int count_operations(struct profile *profile, char *bytes, size_t size, const regex_t *per,
                            struct error *error)
{
    double operations = 0;
    size_t matches = 0;
    regmatch_t groups[2];
    for (char *line = bytes, *end; line < bytes + size; line = end + 1) {
        end = line + strcspn(line, "\r\n");
        *end = '\0';
        if (end - line > MAX_LINE_BYTES || regexec(per, line, COUNT_OF(groups), groups, 0) != 0)
            continue;
        int length = groups[1].rm_eo - groups[1].rm_so;
        const char *text = line + MAX(groups[1].rm_so, 0);
        double count = per_count(line, groups);
        if (!(count >= 0 && count < 1e18))
            return fail(error,
                        "--per found '%.*s', which is no number of operations, or only part of one",
                        length, text);
        operations = count;
        matches++;
    }
    if (matches > 1)
        return fail(error,
                    "--per matches %zu lines of its output, and a slowdown in one would hide in "
                    "their sum. Match one line, and compare each case on its own",
                    matches);
    if (!operations)
        return fail(error, "--per found no operations in its output, of which it reads up to %d MB",
                    MAX_OUTPUT_BYTES >> 20);
    vector_push(&profile->figures, (struct figure){FIGURE_OPERATIONS, 0, operations});
    return 0;
}

static bool has_times(const struct harness_cases *cases)
{
    vector_each (item, &cases->list)
        if (item->ns.value && !item->is_skipped)
            return true;
    return false;
}

static bool is_granted(const struct harness_request *request)
{
    return strstr(getenv(request->variable) ?: "", request->words);
}

bool run_output_grant(const struct harness_request *request)
{
    if (!request || is_granted(request))
        return false;
    const char *earlier = request->is_list ? getenv(request->variable) : NULL;
    char *value = concat(earlier ?: "", earlier ? " " : "", request->words, NULL);
    if (setenv(request->variable, value, true) < 0)
        xmalloc_failed(strlen(value));
    free(value);
    return true;
}

static int add_cases(struct profile *profile, const struct harness *harness,
                     const struct harness_cases *cases, struct timed_output output,
                     struct error *error)
{
    if (cases->failure) {
        char *reason = text_printable(cases->failure);
        fail(error, "it runs %s, and %s", harness->name, reason);
        free(reason);
        return -1;
    }
    if (!has_times(cases))
        return fail(error,
                    "it runs %s, whose totals hide a slowdown, and its output has the time of no "
                    "case. Let it print its results, or use --per or --totals",
                    harness->name);
    if (first_metric(profile)->unit != UNIT_NANOSECONDS)
        return fail(error, "it runs %s, which tells time and not events. Use --per or --totals",
                    harness->name);
    cases_add_to_profile(profile, cases, output.marks);
    other_work_add_unread(profile, cases, output);
    return 0;
}

static int read_harness(struct profile *profile, const char *command, const char *bytes,
                        size_t size, const output_marks *marks, struct output_rules rules,
                        struct error *error)
{
    struct harness_cases cases;
    const struct harness *harness = harness_read(bytes, size, &cases);
    harness = harness ?: harness_in_profile(profile) ?: harness_in_command(command);
    int status = 0;
    if (harness && cases.request && !is_granted(cases.request))
        *rules.request = cases.request;
    else if (harness)
        status =
            add_cases(profile, harness, &cases, (struct timed_output){bytes, size, marks}, error);
    harness_cases_free(&cases);
    return status;
}

int run_output_read(struct profile *profile, const char *command, const char *path,
                    const output_marks *marks, struct output_rules rules, struct error *error)
{
    if (rules.judges_totals)
        return 0;
    size_t size;
    char *bytes = run_output_bytes(path, &size);
    int status = rules.per ? count_operations(profile, bytes, size, rules.per, error)
                           : read_harness(profile, command, bytes, size, marks, rules, error);
    free(bytes);
    return status;
}
