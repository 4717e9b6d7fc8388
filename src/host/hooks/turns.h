/* Times the turns of event loops, for event=stall. wire/turns.h says what a turn is. */
#ifndef WICK_HOST_HOOKS_TURNS_H
#define WICK_HOST_HOOKS_TURNS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>

struct poll_in_progress {
    struct loop *loop; /* NULL if the poll is not timed */
    uint32_t serial;
    int64_t start_ns;
};

/* These two surround a call that waits on an epoll descriptor. Both keep errno. */
struct poll_in_progress turns_begin_poll(int fd, struct epoll_event *events, int count,
                                         bool may_wait);
void turns_end_poll(struct poll_in_progress poll, bool has_failed);

#define TIMED_POLL(fd, events, count, may_wait, call)                                       \
    ({                                                                                      \
        struct poll_in_progress timed_poll = turns_begin_poll(fd, events, count, may_wait); \
        __auto_type poll_result = (call);                                                   \
        turns_end_poll(timed_poll, poll_result < 0);                                        \
        poll_result;                                                                        \
    })

/* A thread that was cancelled in a poll no longer waits there. */
void turns_end_thread(void);

/* The descriptor is about to be closed. */
void turns_forget(int fd);

/* Forgets all loops, while the channel is closed. Safe in the child of a fork. */
void turns_reset(void);

/* Wraps epoll_create1, close and listen, which tell where a loop begins and ends, and where
 * start-up does. */
void turns_hook(void);

#endif
