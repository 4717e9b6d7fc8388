/* Pairs the lambdas of one function across two builds, after an edit has shifted their numbers. */
#ifndef WICK_COMPARE_RENUMBERING_H
#define WICK_COMPARE_RENUMBERING_H

#include <stddef.h>

enum { MAX_RENUMBERED = 12 };

/* Each side's weights are in the order of its numbers, which an edit keeps. Pairs all of the side
 * that has fewer, with those nearest in weight. Gives each of base its place in head, or -1. */
void renumbering_align(const double *base, size_t base_count, const double *head, size_t head_count,
                       int *partners);

#endif
