#include "compare/harness/harness.h"

#include "common/macros.h"

#include <math.h>

static const struct harness *const harnesses[] = {
    &google_benchmark, &go_bench, &criterion, &jmh, &pytest_benchmark, &benchmark_ips};

bool line_matches(struct line_pattern *pattern, const char *line)
{
    if (!strstr(line, pattern->needle))
        return false;
    if (!pattern->is_compiled && regcomp(&pattern->regex, pattern->source, REG_EXTENDED) != 0)
        xmalloc_failed(sizeof pattern->regex);
    pattern->is_compiled = true;
    pattern->line = line;
    return regexec(&pattern->regex, line, MAX_GROUPS, pattern->groups, 0) == 0;
}

static const char *group_start(const struct line_pattern *pattern, int group, size_t *length)
{
    const regmatch_t *match = &pattern->groups[group];
    *length = match->rm_eo - match->rm_so;
    return pattern->line + MAX(match->rm_so, 0);
}

char *group_text(const struct line_pattern *pattern, int group)
{
    size_t length;
    const char *text = group_start(pattern, group, &length);
    return xstrndup(text, length);
}

bool group_is(const struct line_pattern *pattern, int group, const char *wanted)
{
    size_t length;
    const char *text = group_start(pattern, group, &length);
    return length == strlen(wanted) && memcmp(text, wanted, length) == 0;
}

double number_of(const char *text, size_t length, enum comma comma)
{
    char digits[64], *next = digits, *end;
    for (size_t i = 0; i < length && i < sizeof digits - 1; i++)
        if (text[i] != ',' || comma == COMMA_IS_POINT)
            *next++ = text[i] == ',' ? '.' : text[i];
    *next = '\0';
    double number = strtod(digits, &end);
    return end == next && end > digits ? number : NAN;
}

double group_number(const struct line_pattern *pattern, int group, enum comma comma)
{
    size_t length;
    const char *text = group_start(pattern, group, &length);
    return number_of(text, length, comma);
}

double unit_ns(const char *text, size_t length)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ps", 1e-3}, {"ns", 1},  {"us", 1e3},   {"\u00b5s", 1e3}, {"\u03bcs", 1e3},
                 {"ms", 1e6},  {"s", 1e9}, {"min", 60e9}, {"hr", 3600e9},   {"day", 86400e9}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strlen(units[i].name) == length && memcmp(text, units[i].name, length) == 0)
            return units[i].ns;
    return 0;
}

double group_unit_ns(const struct line_pattern *pattern, int group)
{
    size_t length;
    const char *text = group_start(pattern, group, &length);
    return unit_ns(text, length);
}

void harness_add_case(struct harness_cases *cases, struct harness_case result)
{
    result.span.begin = result.span.begin ?: cases->last_end;
    cases->last_end = MAX(cases->last_end, result.span.end);
    bool is_usable = result.name[0] && result.ns > 0 && result.ns < 1e18 &&
                     result.elapsed_ns >= 0 && result.elapsed_ns < 1e18 &&
                     cases->list.count < MAX_CASES;
    cases->has_unreadable |= !is_usable;
    size_t index =
        is_usable ? string_table_intern(&cases->names, result.name, strlen(result.name)) : SIZE_MAX;
    result.repetitions = 1;
    if (index == cases->list.count) {
        vector_push(&cases->list, result);
        return;
    }
    if (is_usable) {
        struct harness_case *known = &cases->list.items[index];
        known->repetitions++;
        known->ns += (result.ns - known->ns) / known->repetitions;
        known->elapsed_ns += (result.elapsed_ns - known->elapsed_ns) / known->repetitions;
        if (known->span.end == result.span.begin)
            known->span.end = result.span.end;
    }
    free(result.name);
    free(result.function);
}

void harness_cases_free(struct harness_cases *cases)
{
    vector_each (item, &cases->list) {
        free(item->name);
        free(item->function);
    }
    vector_free(&cases->list);
    string_table_free(&cases->names);
    *cases = (struct harness_cases){0};
}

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

const struct harness *harness_read(const char *bytes, size_t size, struct harness_cases *cases)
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
    for (size_t i = 0; i < COUNT_OF(harnesses); i++)
        if (harnesses[i]->read(&output, cases) && !found)
            found = harnesses[i];
    vector_each (line, &output.lines)
        free(line->text);
    vector_free(&output.lines);
    return found;
}

const struct harness *harness_in_profile(const struct profile *profile)
{
    for (function_id id = 1; id < profile->functions.count; id++) {
        const char *name = profile_string(profile, profile_function(profile, id)->name);
        for (size_t i = 0; i < COUNT_OF(harnesses); i++)
            for (const char *const *mark = harnesses[i]->frame_marks; *mark; mark++)
                if (strstr(name, *mark))
                    return harnesses[i];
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
