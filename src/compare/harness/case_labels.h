/* Tells which samples of a run belong to which case of its harness. */
#ifndef WICK_COMPARE_CASE_LABELS_H
#define WICK_COMPARE_CASE_LABELS_H

#include "compare/harness/case_periods.h"

/* Adds each case's figures to the profile, and CASE_LABEL to its samples. They are found by the
 * case's function, and where that does not tell, by when it ran. */
void cases_add_to_profile(struct profile *profile, const struct harness_cases *cases,
                          const output_marks *marks);

#endif
