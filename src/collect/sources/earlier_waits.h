/* The waits for locks that had begun before a process was given its hooks, such as those of a
 * deadlock. The worker reads the sleepers' stacks once, and follows each thread until it has left
 * that sleep, or a hook has taken over. Times are on CLOCK_MONOTONIC. */
#ifndef WICK_COLLECT_SOURCES_EARLIER_WAITS_H
#define WICK_COLLECT_SOURCES_EARLIER_WAITS_H

#include "collect/sources/sources.h"

struct earlier_waits *earlier_waits_new(const struct sources *sources, pid_t pid,
                                        const char *program);

/* The waits that are still open end now. */
void earlier_waits_free(struct earlier_waits *waits);

/* A hook has timed a wait of this thread, so what came before has ended. */
void earlier_waits_hand_over(struct earlier_waits *waits, uint32_t tid, int64_t time_ns);

/* For every round, once the hooks are in place. Returns false when no wait is left. */
bool earlier_waits_follow(struct earlier_waits *waits, int64_t now_ns, bool is_last);

#endif
