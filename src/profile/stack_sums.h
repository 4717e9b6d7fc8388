/* The value at and below each stack of a profile, from which every table is summed. */
#ifndef WICK_PROFILE_STACK_SUMS_H
#define WICK_PROFILE_STACK_SUMS_H

#include "profile/profile.h"

struct stack_sum {
    int64_t self, total;
    stack_id first_callee, next_callee; /* of those with a value; 0 ends the list */
};

/* An array by stack id, which the caller frees. Item 0 has the profile's total. */
struct stack_sum *stack_sums_new(const struct profile *profile, const struct metric *metric);

struct tally {
    int64_t self, total;
};

/* Sums the stacks by key, a number below key_count for each stack. A sample whose stack meets a
 * key many times, as in recursion, counts once in its total. The caller frees the result. */
struct tally *stack_sums_by_key(const struct profile *profile, const struct stack_sum *sums,
                                const uint32_t *keys, uint32_t key_count);

#endif
