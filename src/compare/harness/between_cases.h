/* Tells the work that a program does between its calls of a harness. */
#ifndef WICK_COMPARE_BETWEEN_CASES_H
#define WICK_COMPARE_BETWEEN_CASES_H

#include "profile/profile.h"

/* An array by stack, for the caller to free: whether a function that calls the harness is doing
 * something else there. It is not enough that a stack lacks the harness's frames, since a case's
 * threads, fibers and callbacks lack them too. */
bool *stacks_between_cases(const struct profile *profile);

#endif
