/* Timers meet a thread that wakes at a steady pace at the same few points of its loop, so its total
 * is right but its functions' shares are not measured. Their names say so, in every view. */
#ifndef WICK_PROFILE_PACED_H
#define WICK_PROFILE_PACED_H

#include "profile/profile.h"

#define PACED_MARK " [paced]"

/* The length of a function's name without the mark. */
size_t paced_plain_length(const char *name);

typedef VECTOR(stack_id) paced_stacks; /* by the plain stack's id, or 0; all zero is empty */

/* Returns the same stack with its functions marked. */
stack_id paced_mark_stack(struct profile *profile, paced_stacks *marked, stack_id stack);

/* For each function, whether it or a namesake has the mark. The caller frees the array. */
bool *paced_functions(const struct profile *profile);

#endif
