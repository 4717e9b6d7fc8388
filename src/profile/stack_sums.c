#include "profile/stack_sums.h"

struct stack_sum *stack_sums_new(const struct profile *profile, const struct metric *metric)
{
    struct stack_sum *sums = XCNEWVEC(struct stack_sum, profile->stacks.count);
    samples_each (sample, metric) {
        sums[sample->stack].self += sample->value;
        sums[sample->stack].total += sample->value;
    }
    for (stack_id stack = profile->stacks.count - 1; stack > 0; stack--) {
        if (!sums[stack].total)
            continue;
        struct stack_sum *caller = &sums[profile_stack(profile, stack)->caller];
        caller->total += sums[stack].total;
        sums[stack].next_callee = caller->first_callee;
        caller->first_callee = stack;
    }
    return sums;
}

struct tally *stack_sums_by_key(const struct profile *profile, const struct stack_sum *sums,
                                const uint32_t *keys, uint32_t key_count)
{
    struct tally *tallies = XCNEWVEC(struct tally, key_count);
    uint32_t *on_path = XCNEWVEC(uint32_t, key_count);
    for (stack_id stack = sums[0].first_callee; stack;) {
        tallies[keys[stack]].self += sums[stack].self;
        if (on_path[keys[stack]]++ == 0)
            tallies[keys[stack]].total += sums[stack].total;

        stack_id next = sums[stack].first_callee;
        for (; !next && stack; stack = profile_stack(profile, stack)->caller) {
            on_path[keys[stack]]--;
            next = sums[stack].next_callee;
        }
        stack = next;
    }
    free(on_path);
    return tallies;
}
