#include "compare/harness/harness.h"

#include "common/macros.h"

/* A test runner may load a harness and never use it, so a file proves less than a function. */
#define LEAST_SHARE_IN_FILE 0.05

static const struct harness *const harnesses[] = {
    &google_benchmark, &catch2,       &nanobench,     &go_bench,
    &criterion,        &divan,        &jmh,           &pytest_benchmark,
    &pyperf,           &timeit,       &benchmark_ips, &vitest_bench,
    &tinybench,        &benchmark_js, &mitata};

/* As a terminal would show it: without colours, and from its last carriage return on. */
static char *clean_line(const char *bytes, size_t size)
{
    size = MIN(size, MAX_LINE_BYTES);
    char *line = xmalloc(size + 1), *end = line;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\033' && i + 1 < size && bytes[i + 1] == '[')
            for (i += 2; i < size && bytes[i] < '@';)
                i++;
        else if (bytes[i] == '\r')
            end = i + 1 < size ? line : end;
        else if (bytes[i])
            *end++ = bytes[i];
    }
    *end = '\0';
    return line;
}

static const struct harness *read_as(const struct harness *only, const char *bytes, size_t size,
                                     struct harness_cases *cases)
{
    struct harness_output output = {.bytes = bytes};
    for (size_t at = 0; at < size;) {
        const char *newline = memchr(bytes + at, '\n', size - at);
        size_t length = newline ? (size_t)(newline - bytes) - at : size - at;
        size_t end = MIN(at + length + 1, size);
        if (length)
            vector_push(&output.lines, (struct output_line){clean_line(bytes + at, length), end});
        at = end;
    }
    *cases = (struct harness_cases){0};
    const struct harness *found = NULL;
    for (size_t i = 0; i < COUNT_OF(harnesses); i++) {
        if ((only && harnesses[i] != only) || !harnesses[i]->read(&output, cases))
            continue;
        found = found ?: harnesses[i];
        cases->has_workers |= harnesses[i]->has_workers;
    }
    harness_name_cases(cases);
    vector_each (line, &output.lines)
        free(line->text);
    vector_free(&output.lines);
    return found;
}

const struct harness *harness_read(const char *bytes, size_t size, struct harness_cases *cases)
{
    return read_as(NULL, bytes, size, cases);
}

size_t harness_count_results(const struct harness *harness, const char *bytes, size_t size)
{
    char *ended = xmemdup(bytes, size, size + 1);
    struct harness_cases cases;
    read_as(harness, ended, size, &cases);
    size_t count = 0;
    vector_each (item, &cases.list)
        if (item->ns.value || item->is_skipped) /* otherwise it may only have begun */
            count += item->repetitions;
    harness_cases_free(&cases);
    free(ended);
    return count;
}

static bool has_function(const struct profile *profile, const char *mark)
{
    for (function_id id = 1; id < profile->functions.count; id++)
        if (strstr(profile_string(profile, profile_function(profile, id)->name), mark))
            return true;
    return false;
}

bool *stacks_below_mark(const struct profile *profile, const char *mark)
{
    bool *is_below = XCNEWVEC(bool, profile->stacks.count);
    for (stack_id id = 1; mark && id < profile->stacks.count; id++)
        is_below[id] = is_below[profile_stack(profile, id)->caller] ||
                       strstr(profile_string(profile, profile_leaf(profile, id)->name), mark) ||
                       strstr(profile_string(profile, profile_leaf(profile, id)->file), mark);
    return is_below;
}

static bool spends_time_below(const struct profile *profile, const char *file_mark)
{
    bool *is_below = stacks_below_mark(profile, file_mark);
    double below = 0;
    samples_each (sample, first_metric(profile))
        below += is_below[sample->stack] ? sample->value : 0;
    free(is_below);
    return below > LEAST_SHARE_IN_FILE * (double)metric_total(first_metric(profile));
}

static const struct harness *harness_of_function(const struct profile *profile, function_id id)
{
    const struct function *function = profile_function(profile, id);
    for (size_t i = 0; i < COUNT_OF(harnesses); i++) {
        const struct harness *harness = harnesses[i];
        for (const char *const *mark = harness->frame_marks; *mark; mark++)
            if (strstr(profile_string(profile, function->name), *mark))
                return harness;
        if (harness->file_mark &&
            strstr(profile_string(profile, function->file), harness->file_mark))
            return harness;
    }
    return NULL;
}

const struct harness **harnesses_of_stacks(const struct profile *profile)
{
    const struct harness **by_function = XCNEWVEC(const struct harness *, profile->functions.count);
    const struct harness **by_stack = XCNEWVEC(const struct harness *, profile->stacks.count);
    for (function_id id = 1; id < profile->functions.count; id++)
        by_function[id] = harness_of_function(profile, id);
    for (stack_id id = 1; id < profile->stacks.count; id++)
        by_stack[id] = by_stack[profile_stack(profile, id)->caller]
                           ?: by_function[profile_leaf_frame(profile, id)->function];
    free(by_function);
    return by_stack;
}

const struct harness *harness_in_profile(const struct profile *profile)
{
    for (size_t i = 0; i < COUNT_OF(harnesses); i++) {
        const struct harness *harness = harnesses[i];
        for (const char *const *mark = harness->frame_marks; *mark; mark++)
            if (has_function(profile, *mark))
                return harness;
        if (harness->file_mark && spends_time_below(profile, harness->file_mark))
            return harness;
    }
    return NULL;
}

const struct harness *harness_in_command(const char *command)
{
    for (size_t i = 0; i < COUNT_OF(harnesses); i++) {
        struct line_pattern pattern = {.source = harnesses[i]->command_pattern, .needle = ""};
        bool matches = pattern.source && line_matches(&pattern, command);
        if (pattern.is_compiled)
            regfree(&pattern.regex);
        if (matches)
            return harnesses[i];
    }
    return NULL;
}
