/* Catches the registers and the stack of a thread that is running, for which /proc shows neither.
 */
#ifndef WICK_DUMP_RUNNING_THREAD_H
#define WICK_DUMP_RUNNING_THREAD_H

#include "collect/sources/perf/perf_record.h"

struct running_thread {
    pid_t pid, tid;
    int fd; /* of its perf event, or -1 */
    struct perf_event_mmap_page *ring;
};

/* Threads that queue for a CPU are caught sooner if all are opened first. */
struct running_thread running_thread_open(pid_t pid, pid_t tid);
void running_thread_close(struct running_thread *thread);

/* Each call gives a later sample, which lasts until the next call for any thread. Returns false if
 * there is none by the deadline, or the thread has gone to sleep. */
bool running_thread_catch(struct running_thread *thread, int64_t deadline_ns,
                          struct perf_sample *sample);

#endif
