/* The stalls of a profile, one by one.
 *
 * All samples of a stall have the time of its start, so their thread and time tell it from others
 * in any format that keeps those, and after any filter or merge. */
#ifndef WICK_PROFILE_STALL_LIST_H
#define WICK_PROFILE_STALL_LIST_H

#include "profile/profile.h"
#include "wire/thread_activity.h"

/* The label of a turn that had not ended when its process, its period or the recording did. */
#define TURN_LABEL "turn"
#define TURN_UNENDED "unended"

struct stall {
    int64_t time_ns, length_ns;
    int64_t count; /* above 1 if a long recording's times are too coarse to tell them apart */
    origin_id origin;
    bool is_unended;
    /* What took most of it: the nearest function of the program's own, and a state. */
    function_id function;
    int64_t function_ns;
    uint32_t line;              /* in that function, or 0 */
    enum thread_activity state; /* or ACTIVITY_COUNT */
    int64_t gil_ns;             /* that the loop waited for another thread to drop the GIL */
};

typedef VECTOR(struct stall) stall_list;

/* The metric that holds the time of stalls, or NULL. */
const struct metric *stall_metric_of(const struct profile *profile);

/* The longest come first. The list is empty if the samples have no times. */
stall_list stall_list_of(const struct profile *profile);

#endif
