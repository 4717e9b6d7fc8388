/* Times waits for locks. None of this allocates, locks or sets errno. */
#ifndef WICK_HOST_HOOKS_WAITS_H
#define WICK_HOST_HOOKS_WAITS_H

#include <stdbool.h>
#include <stdint.h>

enum wait_kind {
    WAIT_FOR_LOCK,
    WAIT_MAYBE_IDLE, /* as on a futex, which serves conditions too; the worker asks its stack */
    WAIT_IN_POLL,    /* the same, but never for the runtime's global lock */
};

struct wait {
    int64_t start_ns; /* 0 if it is not timed */
    enum wait_kind kind;
    uint32_t epoch; /* in which the worker was told of its start, or 0 */
};

/* For a hook that reads unknown memory to tell what a wait is for. Fails unless waits are being
 * timed, since hooks outlast a recording. Fails with the note if the kernel will not do the
 * reading, since memory that another thread unmaps meanwhile would then be a fault. */
bool waits_may_peek(const char *note);

/* Around a call that is about to block. The stack is walked before: afterwards that would hold up
 * other threads, and a wait that never ends would not be seen. */
struct wait wait_begin(enum wait_kind kind);
void wait_end(struct wait wait);

/* For a wait that has ended. subject is as in struct record. */
void wait_add(enum wait_kind kind, int64_t start_ns, uint32_t subject);

#endif
