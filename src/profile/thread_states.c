#include "profile/thread_states.h"

const char *const thread_state_names[ACTIVITY_COUNT] = {
    [ACTIVITY_OTHER] = "other",         [ACTIVITY_RUNNING] = "running",
    [ACTIVITY_QUEUED] = "queued",       [ACTIVITY_DISK] = "disk",
    [ACTIVITY_SOCKET] = "socket",       [ACTIVITY_LOCK] = "lock",
    [ACTIVITY_CONDITION] = "condition", [ACTIVITY_TIMER] = "timer",
    [ACTIVITY_CHILD] = "child",
};

enum thread_activity thread_state_of(const struct profile *profile, origin_id origin)
{
    string_id name = profile_label(profile, profile_origin(profile, origin)->labels, STATE_LABEL);
    enum thread_activity state = 0;
    while (state < ACTIVITY_COUNT &&
           strcmp(thread_state_names[state], profile_string(profile, name)) != 0)
        state++;
    return state;
}
