/* Perf events that signal a host's thread after each interval of its user-mode CPU time. The
 * worker owns them, so the host holds no descriptor, locks no memory and makes no call that a
 * sandbox may forbid. They end with the worker, and at exec. */
#ifndef WICK_COLLECT_SOURCES_PERF_PERF_TICKS_H
#define WICK_COLLECT_SOURCES_PERF_PERF_TICKS_H

#include "common/error.h"

#include <stdint.h>
#include <sys/types.h>

/* Whether this process may call perf_event_open at all. Call it once, before any thread starts. */
int perf_ticks_init(struct error *error);

/* Checks only whether a seccomp filter forbids perf_event_open, and sets nothing up for ticks. */
int perf_ticks_check_seccomp(struct error *error);

/* Opens and closes one event on the caller, to see whether the kernel allows it. The first one on
 * an idle system takes about 10 ms. */
int perf_ticks_probe(struct error *error);

/* Returns the event's descriptor, or -1 with errno set. */
int perf_ticks_open(pid_t pid, pid_t tid, int64_t own_interval_ns, uint32_t level);
void perf_ticks_close(int fd);

/* Says in words why an event could not be opened. */
int perf_ticks_explain(int error_number, struct error *error);

/* The value of kernel.perf_event_paranoid, or INT_MIN. */
int perf_paranoid_level(void);

#endif
