#include "profile/task_states.h"

#include "profile/languages.h"
#include "profile/own_code.h"

bool task_is_idle(const struct profile *profile, origin_id origin)
{
    string_id state =
        profile_label(profile, profile_origin(profile, origin)->labels, TASK_STATE_LABEL);
    return strcmp(profile_string(profile, state), TASK_IDLE) == 0;
}

const char *task_reason(const struct profile *profile, origin_id origin)
{
    return profile_string(profile, profile_label(profile, profile_origin(profile, origin)->labels,
                                                 TASK_REASON_LABEL));
}

frame_id *task_places(const struct profile *profile, const uint8_t *owners)
{
    function_id *nearest = nearest_own_functions(profile, owners);
    frame_id *places = xcalloc(profile->stacks.count, sizeof *places);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = profile_stack(profile, id);
        bool is_place = profile_frame(profile, stack->frame)->function == nearest[id] &&
                        !any_language_matches(
                            parks_tasks, profile_string(profile, profile_leaf(profile, id)->name));
        places[id] = is_place || !stack->caller ? stack->frame : places[stack->caller];
    }
    free(nearest);
    return places;
}
