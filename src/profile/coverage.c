#include "profile/coverage.h"

static uint8_t gap_of_leaf(const struct profile *profile, stack_id stack)
{
    const struct function *function = profile_leaf(profile, stack);
    if (function->kind == FUNCTION_MARKER) {
        const char *name = profile_string(profile, function->name);
        if (strcmp(name, MARKER_TRUNCATED) == 0)
            return FRAME_TRUNCATED;
        if (strcmp(name, MARKER_UNSAMPLED) == 0 || strcmp(name, MARKER_UNTRACKED) == 0)
            return FRAME_UNSAMPLED;
        if (strcmp(name, MARKER_LOST) == 0)
            return FRAME_LOST;
    }
    return profile_leaf_frame(profile, stack)->flags &
           (FRAME_TRUNCATED | FRAME_UNSAMPLED | FRAME_LOST);
}

uint8_t *stack_gaps(const struct profile *profile)
{
    /* A marker need not be first: collapsed stacks put the program's name before it. */
    uint8_t *gaps = xcalloc(profile->stacks.count, 1);
    for (stack_id stack = 1; stack < profile->stacks.count; stack++)
        gaps[stack] = gaps[profile_stack(profile, stack)->caller] ?: gap_of_leaf(profile, stack);
    return gaps;
}

stack_id stack_with_gap(struct profile *profile, stack_id stack, uint8_t gap)
{
    if (!gap || gap_of_leaf(profile, stack))
        return stack;
    struct frame frame = *profile_leaf_frame(profile, stack);
    frame.flags |= gap;
    frame_id flagged = profile_add_frame(profile, frame);
    return profile_add_stack(profile, profile_stack(profile, stack)->caller, flagged);
}

struct coverage profile_coverage(const struct profile *profile, const struct metric *metric)
{
    uint8_t *gaps = stack_gaps(profile);
    struct coverage coverage = {0};
    samples_each (sample, metric) {
        uint8_t gap = gaps[sample->stack];
        coverage.total += sample->value;
        coverage.captures += sample->count;
        if (gap & FRAME_UNSAMPLED)
            coverage.unsampled += sample->value;
        else if (gap & FRAME_LOST)
            coverage.lost += sample->value;
        else if (!gap)
            coverage.complete += sample->value;
    }
    free(gaps);
    coverage.sampled = coverage.total - coverage.unsampled - coverage.lost;
    return coverage;
}
