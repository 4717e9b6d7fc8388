/* The turns of a host's event loops. A loop is an epoll descriptor, and a turn lasts from the
 * moment that its last waiting thread returns until any thread polls it again.
 *
 * A short turn only changes its loop's slot in the ring's control block. There the worker finds the
 * turns that are growing long, and watches their threads. The host reports the end of each such
 * turn in a record, after it has changed the slot. */
#ifndef WICK_WIRE_TURNS_H
#define WICK_WIRE_TURNS_H

#include "common/macros.h"
#include "wire/records.h"

/* What the host knows of a loop when a turn begins. */
enum turn_trait {
    TURN_OF_PROVEN_LOOP = 1, /* it has been ready to wait, or has had many short turns */
    TURN_IN_RHYTHM = 2,      /* the last few turns were short */
    TURN_IN_START_UP = 4,    /* it has never idled, and the process has never called listen */
    TURN_IS_SUSPECTED = 8,   /* by the worker, of a thread that was busy when the recording began */
    /* Its thread has polled a new loop from no deeper in its stack. That was a nested loop if it is
     * closed and this one polled again, and otherwise this one's successor. */
    TURN_WAS_DISPLACED = 16,
    TURN_IS_DISPLACED = 32, /* the new loop is still open */
    /* It began when the loop was made, since libuv runs callbacks before its first poll. Only its
     * stacks tell for how much of it the loop ran. */
    TURN_IS_OPENING = 64,
    TURN_OF_YOUNG_LOOP = 128, /* it is in start-up, or was made after that and has never idled */
};

/* The flags of a RECORD_TURN. */
enum turn_news {
    TURN_FIRST_POLL, /* of a new loop; its stack is in the SAMPLE_OF_LOOP before this */
    TURN_ENDED,      /* by a poll, whose stack is likewise there after a stall */
    TURN_LEFT,       /* the loop was closed or replaced, or its thread has ended */
    TURN_DROPPED,    /* it does not count */
    TURN_LISTENING,  /* of no loop: the process's start-up is over */
    TURN_SLEPT,      /* on the stack in the SAMPLE_OF_LOOP before this */
    TURN_GOES_ON,    /* which only the worker says */
};

/* The id is that of the thread whose turn it is. Times are on CLOCK_MONOTONIC. */
struct turn_record {
    struct record header;
    int64_t start_ns, time_ns;
    int64_t off_cpu_ns; /* since the last record: asleep for TURN_SLEPT, or else queued */
    int32_t fd;
    uint16_t slot; /* MAX_LOOPS if the loop has none */
    uint16_t traits;
};

/* A turn is watched from this age on, so that most of a stall is seen. */
static inline int64_t turn_watch_delay_ns(int64_t stall_above_ns)
{
    return MIN(stall_above_ns / 4, 25 * NS_PER_MS);
}

#endif
