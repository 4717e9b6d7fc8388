/* In the time of suspended tasks, labels say why a task waits. */
#ifndef WICK_PROFILE_TASK_STATES_H
#define WICK_PROFILE_TASK_STATES_H

#include "profile/profile.h"

#define TASK_STATE_LABEL "task_state"
#define TASK_WAITING "waiting"
#define TASK_IDLE "idle" /* it waits for work, and holds nothing up */

#define TASK_REASON_LABEL "await_reason" /* in its runtime's words */

bool task_is_idle(const struct profile *profile, origin_id origin);
const char *task_reason(const struct profile *profile, origin_id origin); /* or "" */

/* For each stack, where a task there waits: the frame of its nearest_own_functions, or the
 * innermost that does more than park it. The caller frees the array. */
frame_id *task_places(const struct profile *profile, const uint8_t *owners);

#endif
