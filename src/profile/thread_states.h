/* In a profile of wall time, a label says what the thread was doing. */
#ifndef WICK_PROFILE_THREAD_STATES_H
#define WICK_PROFILE_THREAD_STATES_H

#include "profile/profile.h"
#include "wire/thread_activity.h"

#define STATE_LABEL "thread_state"

extern const char *const thread_state_names[ACTIVITY_COUNT];

/* ACTIVITY_COUNT if the origin has no such label. */
enum thread_activity thread_state_of(const struct profile *profile, origin_id origin);

#endif
