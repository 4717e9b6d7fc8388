/* The cases that one run of a harness reported. */
#ifndef WICK_COMPARE_CASE_LIST_H
#define WICK_COMPARE_CASE_LIST_H

#include "compare/harness/printed.h"
#include "util/vector.h"

#include <stdint.h>

enum { MAX_CASES = 4096 };

/* Offsets in the output: the case ran between the writing of the one and of the other. */
struct output_span {
    size_t begin, end;
};

/* What tells when a case ran. See case_periods.h. */
enum case_timing {
    TIMING_SPAN,
    TIMING_PAUSES,
    TIMING_ORDER,
    TIMING_UNKNOWN,
};

/* Scope and name together are its identity. The list owns the strings, and NULL stands for "". */
struct harness_case {
    char *scope; /* its package, file or group, with a separator at the end */
    char *name;  /* with its parameters */

    bool is_skipped;
    struct printed ns;   /* for one operation; the value is 0 if the harness gave no usable one */
    double elapsed_ns;   /* if ns is CPU time; or 0 */
    double mean_ns;      /* if ns is a median: the mean, or a time that grows with it; or 0 */
    double mean_step_ns; /* what its last digit was worth, if that matters */
    uint32_t repetitions;

    /* Its samples are below a function that has this word in its name and this text in its path. */
    char *function, *file;
    enum case_timing timing;
    struct output_span span;
    double duration_ns; /* of the operations that the harness measured */
    double overhead_ns; /* the most that warming up and reading the clock are likely to add */
};

/* What to put in an environment variable, to make a harness say more. */
struct harness_request {
    const char *variable, *words;
    bool is_list; /* so the words are added to those that it has */
};

struct harness_cases {
    VECTOR(struct harness_case) list;
    size_t last_end;                       /* of the latest result */
    char *failure;                         /* why the run cannot be judged, or NULL */
    const struct harness_request *request; /* if the output is too vague; or NULL */
    bool has_workers;                      /* as some harness that wrote the output does */
};

/* Takes over the strings. A span with no beginning starts at the end of the result before it. */
void harness_add_case(struct harness_cases *cases, struct harness_case result);

/* The same, but if the case before has this identity, the result is one more repetition of it. */
void harness_add_repetition(struct harness_cases *cases, struct harness_case result);

/* Keeps the first reason. */
void harness_fail(struct harness_cases *cases, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Once all are added, makes each name unique: by its scope where that is enough, and otherwise as
 * "name (1 of 2)". The count is in the name so that no case is paired by its place if head has one
 * more or less. */
void harness_name_cases(struct harness_cases *cases);

void harness_cases_free(struct harness_cases *cases);

/* Frees the text, and puts the replacement in its place. */
static inline void replace_text(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

#endif
