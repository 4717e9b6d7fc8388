/* Benchmark harnesses run each case for a set time, so their totals hide a slowdown. Each reader
 * takes the time of one operation from the harness's own output. To add one, put it in a file here
 * and in the table in harness.c. */
#ifndef WICK_COMPARE_HARNESS_H
#define WICK_COMPARE_HARNESS_H

#include "profile/profile.h"

#include <regex.h>

enum { MAX_LINE_BYTES = 4096, MAX_CASES = 4096, MAX_GROUPS = 8 };

struct output_line {
    char *text; /* without terminal codes; cut at the limit */
    size_t end; /* the offset just after it in the output */
};

struct harness_output {
    const char *bytes; /* ends with a NUL */
    VECTOR(struct output_line) lines;
};

/* Offsets in the output: the case ran between the writing of the one and of the other. */
struct output_span {
    size_t begin, end;
};

struct harness_case {
    char *name;
    char *function;    /* a word in the name of the function that runs it, or "" */
    double ns;         /* for one operation */
    double elapsed_ns; /* if ns is CPU time; or 0 */
    uint32_t repetitions;
    struct output_span span;
};

struct harness_cases {
    VECTOR(struct harness_case) list;
    struct string_table names; /* in the order of the list */
    size_t last_end;           /* of the latest result */
    bool has_unreadable;       /* a case failed, or its figure is not a number above 0 */
};

struct harness {
    const char *name;
    const char *frame_marks[3];  /* parts of the names of functions that run its cases */
    const char *command_pattern; /* or NULL */
    /* Returns whether the output looks like this harness's, with or without figures. */
    bool (*read)(const struct harness_output *output, struct harness_cases *cases);
};

extern const struct harness google_benchmark, go_bench, criterion, jmh, pytest_benchmark,
    benchmark_ips;

/* Returns the harness that wrote the output, or NULL. The caller frees the cases. */
const struct harness *harness_read(const char *bytes, size_t size, struct harness_cases *cases);
void harness_cases_free(struct harness_cases *cases);

/* Both return NULL for none. */
const struct harness *harness_in_profile(const struct profile *profile);
const struct harness *harness_in_command(const char *command);

/* For the readers: */

/* Takes over the names. Repetitions are averaged. A span with no beginning has the end of the
 * result before it. */
void harness_add_case(struct harness_cases *cases, struct harness_case result);

struct line_pattern {
    const char *source;
    const char *needle; /* in every line that matches, to spare the others the search */
    bool is_compiled;
    regex_t regex;
    const char *line;
    regmatch_t groups[MAX_GROUPS];
};

bool line_matches(struct line_pattern *pattern, const char *line);
char *group_text(const struct line_pattern *pattern, int group); /* for the caller to free */
bool group_is(const struct line_pattern *pattern, int group, const char *text);

/* A comma is a decimal point only where the harness follows the locale. */
enum comma { COMMA_GROUPS_DIGITS, COMMA_IS_POINT };
double number_of(const char *text, size_t length, enum comma comma);
double group_number(const struct line_pattern *pattern, int group, enum comma comma);

/* 0 if it is no unit of time. */
double unit_ns(const char *text, size_t length);
double group_unit_ns(const struct line_pattern *pattern, int group);

#endif
