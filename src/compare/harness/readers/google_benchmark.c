/* Google Benchmark's console, JSON and CSV reporters. A case is judged by its CPU time, unless it
 * asked for real or manual time.
 *
 * After the repetitions of a case X come its aggregates: X_mean, X_median, X_stddev, X_cv and the
 * program's own. Only JSON marks them, and a case may have any of those names. Elsewhere they are
 * known by that order, and by having the count of repetitions in place of iterations. */
#include "compare/harness/harness.h"

#include "util/text.h"

#include <jansson.h>

/* The console has three decimals of the case's own unit, which may be seconds. */
static const struct harness_request all_digits = {"BENCHMARK_FORMAT", "json", false};

enum row_type { ROW_UNMARKED, ROW_ITERATION, ROW_AGGREGATE, ROW_SKIPPED };

struct row {
    char *name;
    enum row_type type;
    double iterations;
    struct printed real_ns, cpu_ns;
    size_t end;
};

struct reading {
    struct harness_cases *cases;
    char *program; /* as a scope */
    VECTOR(struct row) rows;
    bool is_ours;
};

static const struct row *row_at(const struct reading *reading, size_t place)
{
    static const struct row none = {"", ROW_SKIPPED, .end = 0};
    return place < reading->rows.count ? &reading->rows.items[place] : &none;
}

static bool is_named(const struct row *row, const char *stem, size_t length, const char *ending)
{
    return strncmp(row->name, stem, length) == 0 && strcmp(row->name + length, ending) == 0;
}

/* If the row is the mean that begins a case's aggregates, returns the length of the case's name. */
static size_t aggregated_length(const struct reading *reading, size_t place)
{
    const struct row *mean = row_at(reading, place);
    size_t length = strlen(mean->name);
    if (length <= strlen("_mean") ||
        !is_named(mean, mean->name, length -= strlen("_mean"), "_mean"))
        return 0;
    if (mean->type != ROW_UNMARKED)
        return mean->type == ROW_AGGREGATE ? length : 0;
    static const char *const endings[] = {"_median", "_stddev", "_cv"};
    /* Versions before 1.6 have no _cv. There, only the repetitions themselves are proof. */
    bool follows_repetitions = is_named(row_at(reading, place - 1), mean->name, length, "") &&
                               is_named(row_at(reading, place - 2), mean->name, length, "");
    for (size_t i = 0; i < (follows_repetitions ? 2 : 3); i++) {
        const struct row *next = row_at(reading, place + 1 + i);
        if (!is_named(next, mean->name, length, endings[i]) || next->iterations != mean->iterations)
            return 0;
    }
    return length;
}

/* If the row is the first of a case with aggregates, returns the place of its mean; or SIZE_MAX. */
static size_t find_mean(const struct reading *reading, size_t first)
{
    const char *name = row_at(reading, first)->name;
    size_t place = first;
    if (aggregated_length(reading, first))
        return first;
    while (place < reading->rows.count && place - first < MAX_CASES &&
           strcmp(row_at(reading, place)->name, name) == 0)
        place++;
    const struct row *mean = row_at(reading, place);
    bool is_its_own =
        is_named(mean, name, strlen(name), "_mean") && aggregated_length(reading, place);
    return is_its_own && place - first <= mean->iterations ? place : SIZE_MAX;
}

static bool is_aggregate_of(const struct reading *reading, size_t place, const struct row *mean,
                            size_t length)
{
    const struct row *row = row_at(reading, place);
    return row->type == ROW_UNMARKED && strncmp(row->name, mean->name, length + 1) == 0 &&
           row->iterations == mean->iterations && find_mean(reading, place) == SIZE_MAX;
}

static void add_case(struct reading *reading, const struct row *row, size_t length)
{
    char *name = xstrndup(row->name, length);
    bool is_real = strstr(name, "/real_time") || strstr(name, "/manual_time");
    struct harness_case result = {
        xstrdup(reading->program),
        name,
        .is_skipped = row->type == ROW_SKIPPED,
        .ns = is_real ? row->real_ns : row->cpu_ns,
        .elapsed_ns = is_real ? 0 : row->real_ns.value,
        .function = xstrndup(name, strcspn(name, "</")), /* "BM_sort<int>/8" is run by BM_sort */
        .span.end = row->end,
    };
    if (!result.is_skipped && printed_is_coarse(result.ns))
        reading->cases->request = &all_digits;
    (result.is_skipped ? harness_add_repetition : harness_add_case)(reading->cases, result);
}

/* Turns one program's rows into cases. */
static void end_program(struct reading *reading)
{
    for (size_t place = 0; place < reading->rows.count && !reading->cases->failure;) {
        size_t mean = find_mean(reading, place);
        if (mean == SIZE_MAX) {
            const struct row *row = row_at(reading, place++);
            if (row->type != ROW_AGGREGATE)
                add_case(reading, row, strlen(row->name));
            continue;
        }
        size_t length = aggregated_length(reading, mean);
        add_case(reading, row_at(reading, mean), length);
        for (place = mean + 1; is_aggregate_of(reading, place, row_at(reading, mean), length);)
            place++;
    }
    vector_each (row, &reading->rows)
        free(row->name);
    vector_free(&reading->rows);
}

/* Each format names the program on the line before its CPUs. */
static void begin_program(struct reading *reading, const char *line)
{
    static struct line_pattern path = {
        .source = "^(Running |    \"executable\": \")(.*/)?([^/\"]+)", .needle = ""};
    end_program(reading);
    char *name = line_matches(&path, line) ? group_text(&path, 3) : NULL;
    replace_text(&reading->program, name ? concat(name, ": ", NULL) : xstrdup(""));
    free(name);
}

static bool read_skipped_row(struct reading *reading, const struct output_line *line)
{
    static struct line_pattern console = {.source = "^(.*[^ ]) +(ERROR OCCURRED|SKIPPED): '",
                                          .needle = "ED: '"};
    static struct line_pattern csv = {.source = "^\"(.*)\",{8}(true|false),\"", .needle = ",,,,"};
    struct line_pattern *found = line_matches(&console, line->text) ? &console
                                 : line_matches(&csv, line->text)   ? &csv
                                                                    : NULL;
    if (found)
        vector_push(&reading->rows,
                    (struct row){group_text(found, 1), ROW_SKIPPED, .end = line->end});
    return found;
}

static void read_row(struct reading *reading, const struct output_line *line)
{
#define FIGURE " +([0-9.e+]+|-?nan|inf) (ns|us|ms|s|%)"
    static struct line_pattern console = {.source = "^(.*[^ ])" FIGURE FIGURE " +([0-9]+)( |$)",
                                          .needle = " "};
    static struct line_pattern csv = {.source = "^\"(.*)\",([0-9]+),([^,]+),([^,]+),(ns|us|ms|s)?,",
                                      .needle = "\","};
    enum { CSV_DIGITS = 6 };
    struct row row = {.end = line->end};
    if (line_matches(&console, line->text)) {
        row.name = group_text(&console, 1);
        row.iterations = group_number(&console, 6).value;
        row.real_ns = group_time(&console, 2);
        row.cpu_ns = group_time(&console, 4);
    } else if (line_matches(&csv, line->text)) {
        double unit = group_unit_ns(&csv, 5);
        row.name = group_text(&csv, 1);
        row.iterations = group_number(&csv, 2).value;
        row.real_ns = printed_times(printed_to_digits(group_number(&csv, 3), CSV_DIGITS), unit);
        row.cpu_ns = printed_times(printed_to_digits(group_number(&csv, 4), CSV_DIGITS), unit);
    }
    if (row.name)
        vector_push(&reading->rows, row);
}

static void read_result(struct reading *reading, json_t *result, size_t end)
{
    const char *name, *type = "", *unit = "";
    double real = 0, cpu = 0, iterations = 0;
    int has_error = false, is_skipped = false;
    if (json_unpack(result, "{ss s?s s?s s?F s?F s?F s?b s?b}", "name", &name, "run_type", &type,
                    "time_unit", &unit, "real_time", &real, "cpu_time", &cpu, "iterations",
                    &iterations, "error_occurred", &has_error, "skipped", &is_skipped) != 0) {
        harness_fail(reading->cases, "one of its results is not valid JSON");
        return;
    }
    double ns = unit_ns(unit, strlen(unit));
    enum row_type marked = has_error || is_skipped          ? ROW_SKIPPED
                           : strcmp(type, "aggregate") == 0 ? ROW_AGGREGATE
                           : *type                          ? ROW_ITERATION
                                                            : ROW_UNMARKED;
    vector_push(
        &reading->rows,
        (struct row){xstrdup(name), marked, iterations, {real * ns, 0}, {cpu * ns, 0}, end});
}

/* A result has one member on each line. Each is parsed alone, since the program may print between
 * results, and since a counter may be a bare NaN or Infinity, which is not JSON. */
static void read_json_line(struct reading *reading, json_t **result, const struct output_line *line)
{
    if (starts_with(line->text, "      \"name\": ") && !*result)
        *result = json_object();
    if (*result && starts_with(line->text, "    }")) {
        read_result(reading, *result, line->end);
        json_decref(*result);
        *result = NULL;
    } else if (*result) {
        size_t length = strlen(line->text);
        char *text = xasprintf("{%.*s}", (int)(length - (length && line->text[length - 1] == ',')),
                               line->text);
        json_t *member = json_loads(text, 0, NULL);
        json_object_update_missing(*result, member);
        json_decref(member);
        free(text);
    }
}

static bool read_output(const struct harness_output *output, struct harness_cases *cases)
{
    static struct line_pattern header = {
        .source = "^Benchmark +Time +CPU +Iterations|name,iterations,real_time,cpu_time,time_unit",
        .needle = "terations"};
    struct reading reading = {cases, .program = xstrdup("")};
    json_t *result = NULL;
    bool is_json = false;
    const char *previous = "";
    vector_each (line, &output->lines) {
        if (starts_with(line->text, "Run on (") || starts_with(line->text, "    \"num_cpus\": ")) {
            begin_program(&reading, previous);
        } else if (line_matches(&header, line->text)) {
            reading.is_ours = true;
            is_json = false;
        } else if (starts_with(line->text, "    \"library_build_type\": ")) {
            reading.is_ours = is_json = true;
        } else if (is_json) {
            read_json_line(&reading, &result, line);
        } else if (reading.is_ours && !read_skipped_row(&reading, line)) {
            read_row(&reading, line);
        }
        previous = line->text;
    }
    end_program(&reading);
    json_decref(result);
    free(reading.program);
    return reading.is_ours;
}

const struct harness google_benchmark = {
    "Google Benchmark", read_output,
    .frame_marks = {"benchmark::internal::BenchmarkInstance::Run",
                    "benchmark::RunSpecifiedBenchmarks"},
    .case_prefix = "BM_"};
