/* How much a quantity changed between two sets of runs, and how well that is known. */
#ifndef WICK_COMPARE_STATISTICS_H
#define WICK_COMPARE_STATISTICS_H

#include <stddef.h>

struct series {
    const double *values; /* one for each run */
    size_t count;
};

struct spread {
    double least, median, most;
};

/* The series must not be empty. */
struct spread spread_of(struct series series);

struct estimate {
    double base, change;
    double standard_error;
    int freedom; /* degrees of it; 0 if a side has one run, so that the noise is unknown */
};

/* By trimmed means: Tukey and McLaughlin's method for pairs, and otherwise Yuen's. No run counts
 * as more exact than resolution, however well they all agree. */
struct estimate estimate_change(struct series base, struct series head, double resolution);

/* The chance that noise alone gives a change this far from 0, on this side of it. */
double estimate_chance(const struct estimate *estimate);

/* Half the width of the confidence interval, or 0 if the noise is unknown. */
double estimate_margin(const struct estimate *estimate, double confidence);

/* The chance that Student's t is above this value, which is not negative. */
double student_tail(double t, int freedom);

#endif
