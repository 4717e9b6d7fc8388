/* A futex serves locks, conditions, sleeps and joins alike. So does ppoll in Ruby. The callers'
 * names tell which. */
#ifndef WICK_AGGREGATE_IMAGE_WAIT_REASONS_H
#define WICK_AGGREGATE_IMAGE_WAIT_REASONS_H

#include "profile/profile.h"
#include "wire/thread_activity.h"

/* Refines what the system call says. */
enum thread_activity reason_of_wait(const struct profile *profile, stack_id stack,
                                    enum thread_activity by_call);

#endif
