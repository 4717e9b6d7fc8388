/* Rounds many values to whole steps without letting the errors add up. */
#ifndef WICK_UTIL_ROUNDING_H
#define WICK_UTIL_ROUNDING_H

#include <stddef.h>
#include <stdint.h>

/* Replaces each value, none negative, by value / step rounded up or down. The total is rounded to
 * the nearest step. The sum of any run of neighbours, and of any group, is off by less than two. */
void round_together(int64_t *values, const uint32_t *groups, size_t count, int64_t step);

#endif
