/* Tells when each case of a harness ran. */
#ifndef WICK_COMPARE_CASE_PERIODS_H
#define WICK_COMPARE_CASE_PERIODS_H

#include "compare/harness/harness.h"

/* How far the output had come at a time, on CLOCK_REALTIME. */
struct output_mark {
    size_t size;
    int64_t unix_ns;
    int64_t since_unix_ns; /* of the look before, at which it had not come so far */
};
typedef VECTOR(struct output_mark) output_marks;

/* In the times of the profile's samples. It is empty if it is not known. */
struct case_period {
    int64_t from_ns, to_ns;
    int64_t earliest_ns; /* before which even its own function is not the case; or 0 */
};

/* Each of these fills in the periods, an array by case, of the cases with one kind of timing. */

/* TIMING_SPAN: by when their results were printed. */
void case_periods_from_output(struct case_period *periods, const struct harness_cases *cases,
                              const struct profile *profile, const output_marks *marks);

/* TIMING_PAUSES: Catch2 tries a case out, then does nothing but read the clock to warm up, and then
 * measures the case. is_measured is an array by stack, and not 0 below the function that runs
 * cases. */
void case_periods_from_pauses(struct case_period *periods, const struct harness_cases *cases,
                              const struct profile *profile, const uint32_t *is_measured);

/* TIMING_ORDER, which is for tinybench: by when the samples pass from one of the
 * program's functions to another. Sets is_own_code for the stacks that are below such a function.
 */
void case_periods_from_order(struct case_period *periods, const struct harness_cases *cases,
                             const struct profile *profile, bool *is_own_code);

#endif
