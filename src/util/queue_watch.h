/* Adds up how long the threads of a process tree have waited for a CPU. The kernel forgets a
 * thread's count when it ends, so each counts as it was last seen. */
#ifndef WICK_UTIL_QUEUE_WATCH_H
#define WICK_UTIL_QUEUE_WATCH_H

#include "util/table.h"

#include <sys/types.h>

struct queue_watch {
    struct table threads;
    int64_t cpu_ns, queued_ns;
    int64_t next_look_ns;
};

struct queue_watch queue_watch_new(void);
void queue_watch_free(struct queue_watch *watch);

/* Does nothing if the last look was too costly for another so soon, unless it is the last. */
void queue_watch_look(struct queue_watch *watch, pid_t root, bool is_last);

/* What the elapsed time would have been had no thread waited for a CPU. */
int64_t queue_watch_unqueued_ns(const struct queue_watch *watch, int64_t elapsed_ns);

#endif
