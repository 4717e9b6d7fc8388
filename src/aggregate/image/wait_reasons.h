/* A futex serves locks, conditions, sleeps and joins alike. Its callers' names tell which. */
#ifndef WICK_AGGREGATE_IMAGE_WAIT_REASONS_H
#define WICK_AGGREGATE_IMAGE_WAIT_REASONS_H

#include "profile/profile.h"
#include "wire/thread_activity.h"

/* ACTIVITY_CONDITION unless the stack says more. */
enum thread_activity reason_of_futex_wait(const struct profile *profile, stack_id stack);

#endif
