/* Tells which samples of a run belong to which case of its harness. */
#ifndef WICK_COMPARE_CASE_LABELS_H
#define WICK_COMPARE_CASE_LABELS_H

#include "compare/harness/harness.h"

/* How far the output had come at a time, on CLOCK_REALTIME. */
struct output_mark {
    size_t size;
    int64_t unix_ns;
};
typedef VECTOR(struct output_mark) output_marks;

/* Adds each case's figures to the profile, and CASE_LABEL to its samples. They are found by the
 * case's function, and where that does not tell, by when its result was printed. */
void cases_add_to_profile(struct profile *profile, const struct harness_cases *cases,
                          const output_marks *marks);

#endif
