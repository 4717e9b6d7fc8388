/* What a command does besides running the cases that were read from its output. */
#ifndef WICK_COMPARE_OTHER_WORK_H
#define WICK_COMPARE_OTHER_WORK_H

#include "compare/harness/case_periods.h"

bool profile_has_cases(const struct profile *profile);

/* All the time that no frame shows to be a harness's. */
struct other_work {
    double beside_ns; /* in processes that ran no harness, or before, between or after its cases */
    double mixed_ns;  /* in a process whose frames do not tell its harness from the rest */
};
struct other_work other_work_of(const struct profile *profile);

/* A copy with the samples and the elapsed time of only those periods in which no harness ran. A
 * case's own threads and children run for a set time as it does, so they must be left out. */
struct profile *other_work_profile(const struct profile *profile);

struct timed_output {
    const char *bytes;
    size_t size;
    const output_marks *marks;
};

/* Adds a case without a time for a harness that ran, but printed no result. The samples must have
 * their cases' labels. */
void other_work_add_unread(struct profile *profile, const struct harness_cases *cases,
                           struct timed_output output);

#endif
