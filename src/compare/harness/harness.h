/* Benchmark harnesses run each case for a set time, so their totals hide a slowdown. Each reader
 * takes the time of one operation from the harness's own output. To add one, put it in a file in
 * readers/, and list it here and in harness.c. */
#ifndef WICK_COMPARE_HARNESS_H
#define WICK_COMPARE_HARNESS_H

#include "compare/harness/case_list.h"
#include "profile/profile.h"

enum { MAX_LINE_BYTES = 4096 };

struct output_line {
    char *text; /* without terminal codes; cut at the limit */
    size_t end; /* the offset just after it in the output */
};

struct harness_output {
    const char *bytes;                /* ends with a NUL */
    VECTOR(struct output_line) lines; /* but the empty ones */
};

struct harness {
    const char *name;
    /* Returns whether the output looks like this harness's, with or without figures. */
    bool (*read)(const struct harness_output *output, struct harness_cases *cases);
    /* These tell the harness even when its output is hidden. Each may be NULL. */
    const char *frame_marks[3]; /* parts of the names of functions that run its cases */
    const char *file_mark;      /* a part of the path of its source */
    const char *command_pattern;
    /* Parts of a name or a path, or NULL: of all its code, if that also runs between cases; and of
     * code that only the process that starts its workers runs. */
    const char *library_mark, *driver_mark;
    const char *case_prefix; /* of the functions that its cases are named after; or NULL */
    bool has_workers;        /* processes that run its cases, and print no result themselves */
};

extern const struct harness google_benchmark, catch2, nanobench, go_bench, criterion, divan, jmh,
    pytest_benchmark, pyperf, timeit, benchmark_ips, vitest_bench, tinybench, benchmark_js, mitata;

/* Returns the harness that wrote the output, or NULL. The caller frees the cases. */
const struct harness *harness_read(const char *bytes, size_t size, struct harness_cases *cases);

/* How many results the output has, of one harness or with NULL of all. */
size_t harness_count_results(const struct harness *harness, const char *bytes, size_t size);

/* An array by stack, for the caller to free: whether some frame's name or path has the mark. */
bool *stacks_below_mark(const struct profile *profile, const char *mark);

/* An array by stack, for the caller to free: the harness whose frame it has, or NULL. */
const struct harness **harnesses_of_stacks(const struct profile *profile);

/* Both return NULL for none. */
const struct harness *harness_in_profile(const struct profile *profile);
const struct harness *harness_in_command(const char *command);

#endif
