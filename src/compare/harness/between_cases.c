#include "compare/harness/between_cases.h"

#include "compare/harness/harness.h"
#include "profile/own_code.h"

/* A runtime's frames are at the root of every thread. In a script, a test runner's are also above
 * the work that it does for each operation that was measured. */
static bool can_tell(const struct harness *harness, enum owner owner)
{
    return !harness->has_workers &&
           (harness->file_mark ? owner == OWNER_PROGRAM : owner && !owner_is_platform(owner));
}

/* By function. A case may call its harness too, so one that is ever below it does not count. */
static bool *find_callers(const struct profile *profile, const struct harness *const *harnesses)
{
    uint8_t *owners = owners_of_functions(profile);
    bool *is_caller = XCNEWVEC(bool, profile->functions.count);
    const struct harness **called = XCNEWVEC(const struct harness *, profile->stacks.count);
    for (stack_id id = profile->stacks.count - 1; id > 0; id--) {
        const struct harness *harness = harnesses[id] ?: called[id];
        function_id function = profile_leaf_frame(profile, id)->function;
        if (!harness)
            continue;
        called[profile_stack(profile, id)->caller] = harness;
        is_caller[function] |= can_tell(harness, owners[function]);
    }
    for (stack_id id = 1; id < profile->stacks.count; id++)
        is_caller[profile_leaf_frame(profile, id)->function] &= !harnesses[id];
    free(called);
    free(owners);
    return is_caller;
}

/* A harness's statistics take longer the more operations it got done. */
static void drop_harness_code(const struct profile *profile, const struct harness *harness,
                              bool *is_between)
{
    bool *is_below = stacks_below_mark(profile, harness->library_mark);
    for (stack_id id = 1; id < profile->stacks.count; id++)
        is_between[id] &= !is_below[id];
    free(is_below);
}

bool *stacks_between_cases(const struct profile *profile)
{
    const struct harness **harnesses = harnesses_of_stacks(profile);
    bool *is_caller = find_callers(profile, harnesses);
    bool *is_between = XCNEWVEC(bool, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++)
        is_between[id] = !harnesses[id] && (is_between[profile_stack(profile, id)->caller] ||
                                            is_caller[profile_leaf_frame(profile, id)->function]);
    struct table seen = TABLE_OF(uintptr_t);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        uint32_t known = seen.count;
        if (harnesses[id] && table_intern(&seen, &harnesses[id]) == known)
            drop_harness_code(profile, harnesses[id], is_between);
    }
    table_clear(&seen);
    free(is_caller);
    free(harnesses);
    return is_between;
}
