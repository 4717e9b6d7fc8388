/* Reads the number of operations that a --per has matched. */
#ifndef WICK_COMPARE_PER_COUNT_H
#define WICK_COMPARE_PER_COUNT_H

#include <regex.h>

/* groups are the whole match and the number. Programs change a number's form with its size, so its
 * fraction, exponent and prefix count even if the group leaves them out. Returns NAN if the group
 * is no number, or may be only some digits of one. */
double per_count(const char *line, const regmatch_t groups[2]);

#endif
