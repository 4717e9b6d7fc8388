/* One long turn of an event loop: what its thread was seen to do, and whether it is a stall. */
#ifndef WICK_AGGREGATE_IMAGE_LONG_TURN_H
#define WICK_AGGREGATE_IMAGE_LONG_TURN_H

#include "aggregate/image/turn_places.h"
#include "wire/thread_activity.h"
#include "wire/turns.h"

struct turn_part {
    stack_id stack;
    uint32_t state; /* enum thread_activity */
    int64_t value, count;
};

typedef VECTOR(struct turn_part) turn_parts;

struct long_turn {
    int64_t start_ns, until_ns; /* on CLOCK_MONOTONIC */
    int64_t reported_ns;        /* of its start, which earlier periods have shown */
    enum turn_news state;       /* TURN_GOES_ON, TURN_ENDED or TURN_LEFT */
    bool is_last;               /* no poll follows, or only one that closes the loop down */
    uint16_t traits;
    struct loop_signature loop;
    struct table parts; /* of struct turn_part: its ticks, and its sleeps as the worker saw them */
    int64_t queued_ns;
};

void long_turn_add(struct long_turn *turn, struct turn_part part);

enum turn_verdict {
    TURN_IS_NO_STALL,
    TURN_IS_STALL,
    TURN_IS_START_UP,
    TURN_IS_OF_POOL_THREAD,
};

/* For a stall or start-up, the empty list gets its parts, which add up to its length less
 * reported_ns. Stack 0 stands for time that nothing has shown. */
enum turn_verdict long_turn_judge(const struct long_turn *turn, const struct profile *profile,
                                  int64_t stall_above_ns, turn_parts *parts);

#endif
