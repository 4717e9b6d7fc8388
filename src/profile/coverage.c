#include "profile/coverage.h"

enum stack_class { STACK_COMPLETE, STACK_TRUNCATED, STACK_UNSAMPLED, STACK_LOST };

static enum stack_class classify_leaf(const struct profile *profile, stack_id stack)
{
    const struct function *function = profile_leaf(profile, stack);
    if (function->kind != FUNCTION_MARKER)
        return STACK_COMPLETE;
    const char *name = profile_string(profile, function->name);
    return strcmp(name, MARKER_TRUNCATED) == 0   ? STACK_TRUNCATED
           : strcmp(name, MARKER_UNSAMPLED) == 0 ? STACK_UNSAMPLED
           : strcmp(name, MARKER_LOST) == 0      ? STACK_LOST
                                                 : STACK_COMPLETE;
}

struct coverage profile_coverage(const struct profile *profile, const struct metric *metric)
{
    /* A marker need not be first: collapsed stacks put the program's name before it. */
    uint8_t *classes = xcalloc(profile->stacks.count, 1);
    for (stack_id stack = 1; stack < profile->stacks.count; stack++) {
        uint8_t inherited = classes[profile_stack(profile, stack)->caller];
        classes[stack] = inherited ? inherited : classify_leaf(profile, stack);
    }

    int64_t sums[STACK_LOST + 1] = {0};
    struct coverage coverage = {0};
    samples_each (sample, metric) {
        sums[classes[sample->stack]] += sample->value;
        coverage.total += sample->value;
        coverage.captures += sample->count;
    }
    free(classes);

    coverage.unsampled = sums[STACK_UNSAMPLED];
    coverage.lost = sums[STACK_LOST];
    coverage.complete = sums[STACK_COMPLETE];
    coverage.sampled = sums[STACK_COMPLETE] + sums[STACK_TRUNCATED];
    return coverage;
}
