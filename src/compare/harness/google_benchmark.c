/* Google Benchmark's console, JSON and CSV reporters. A case is judged by its CPU time, unless it
 * asked for real or manual time. */
#include "compare/harness/harness.h"

#include "common/macros.h"

#include <jansson.h>

static bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text);
    return length >= strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0;
}

/* Of the aggregates only the mean is a time, which stands for repetitions that are not shown. */
static bool is_time(const char *name)
{
    static const char *const others[] = {"_median", "_stddev", "_cv", "_BigO", "_RMS"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (ends_with(name, others[i]))
            return false;
    return true;
}

/* "BM_sort<int>/8" is run by BM_sort. */
static char *function_of(const char *name)
{
    return xstrndup(name, strcspn(name, "</"));
}

static void add(struct harness_cases *cases, char *name, double real_ns, double cpu_ns, size_t end)
{
    bool is_real = strstr(name, "/real_time") || strstr(name, "/manual_time");
    harness_add_case(cases,
                     (struct harness_case){name, function_of(name), is_real ? real_ns : cpu_ns,
                                           is_real ? 0 : real_ns, .span.end = end});
}

static bool has_repetitions(const struct harness_cases *cases, const char *aggregate)
{
    const char *last = cases->list.count ? cases->list.items[cases->list.count - 1].name : "";
    return *last && strncmp(aggregate, last, strlen(last)) == 0 && aggregate[strlen(last)] == '_' &&
           cases->list.items[cases->list.count - 1].repetitions > 1;
}

static void add_row(struct harness_cases *cases, char *name, double real_ns, double cpu_ns,
                    size_t end)
{
    if (has_repetitions(cases, name) || !is_time(name))
        free(name);
    else
        add(cases, name, real_ns, cpu_ns, end);
}

static bool read_table(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern header = {.source = "^Benchmark +Time +CPU +Iterations",
                                         .needle = "Iterations"};
    static struct line_pattern row = {
        .source = "^(.*[^ ]) +([0-9.e+]+) (ns|us|ms|s) +([0-9.e+]+) (ns|us|ms|s) +[0-9]+( |$)",
        .needle = "s "};
    bool is_ours = false;
    vector_each (line, &output->lines) {
        is_ours = is_ours || line_matches(&header, line->text);
        cases->has_unreadable |= is_ours && strstr(line->text, " ERROR OCCURRED: ");
        if (is_ours && line_matches(&row, line->text))
            add_row(cases, group_text(&row, 1),
                    group_number(&row, 2, COMMA_GROUPS_DIGITS) * group_unit_ns(&row, 3),
                    group_number(&row, 4, COMMA_GROUPS_DIGITS) * group_unit_ns(&row, 5), line->end);
    }
    return is_ours;
}

static bool read_csv(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern row = {
        .source = "^\"(.*)\",[0-9]+,([0-9.e+-]+),([0-9.e+-]+),(ns|us|ms|s),", .needle = "\","};
    bool is_ours = false;
    vector_each (line, &output->lines) {
        is_ours = is_ours || strstr(line->text, "name,iterations,real_time,cpu_time,time_unit");
        if (is_ours && line_matches(&row, line->text))
            add_row(cases, group_text(&row, 1),
                    group_number(&row, 2, COMMA_GROUPS_DIGITS) * group_unit_ns(&row, 4),
                    group_number(&row, 3, COMMA_GROUPS_DIGITS) * group_unit_ns(&row, 4), line->end);
    }
    return is_ours;
}

/* Each result is parsed alone, since the program may print between them. */
static bool read_json(const struct harness_output *output, struct harness_cases *cases)
{
    static const char opening[] = "\n    {\n      \"name\": ";
    const char *next = strstr(output->bytes, "\n  \"benchmarks\": [");
    bool is_ours = next && strstr(output->bytes, "\"library_build_type\"");
    while (is_ours && (next = strstr(next + 1, opening))) {
        const char *end = strstr(next, "\n    }"), *name, *unit;
        size_t size = end ? end + strlen("\n    }") - next : 0;
        json_t *result = json_loadb(next, size, 0, NULL);
        double real, cpu;
        cases->has_unreadable |= !result || json_is_true(json_object_get(result, "error_occurred"));
        if (json_unpack(result, "{ss sF sF ss}", "name", &name, "real_time", &real, "cpu_time",
                        &cpu, "time_unit", &unit) == 0)
            add_row(cases, xstrdup(name), real * unit_ns(unit, strlen(unit)),
                    cpu * unit_ns(unit, strlen(unit)), next + size - output->bytes);
        json_decref(result);
        if (!end)
            break;
        next = end;
    }
    return is_ours;
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    return read_table(output, cases) || read_csv(output, cases) || read_json(output, cases);
}

const struct harness google_benchmark = {
    "Google Benchmark",
    {"benchmark::internal::BenchmarkInstance::Run", "benchmark::RunSpecifiedBenchmarks"},
    NULL,
    read_output};
