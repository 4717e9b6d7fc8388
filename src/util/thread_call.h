/* The system call in which another process's thread sleeps, as /proc tells it. */
#ifndef WICK_UTIL_THREAD_CALL_H
#define WICK_UTIL_THREAD_CALL_H

#include "wire/thread_activity.h"

#include <stdint.h>
#include <sys/types.h>

enum { CALL_NONE = -1 /* as in a page fault */, CALL_UNKNOWN = -2 };

struct thread_call {
    long number; /* of a call that the kernel has resumed, the first one's */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

/* Only a process that may trace the thread is told where it sleeps. */
enum thread_place { THREAD_NOT_ASLEEP, THREAD_ASLEEP, THREAD_ASLEEP_UNSEEN };
enum thread_place thread_call_read(pid_t pid, pid_t tid, struct thread_call *call);

/* From the text of /proc/PID/task/TID/syscall. Returns false if the thread is running. */
bool thread_call_parse(const char *text, struct thread_call *call);

enum thread_activity thread_call_activity(pid_t tid, const struct thread_call *call);

/* The epoll descriptor that it waits on, or -1. */
int thread_call_epoll(const struct thread_call *call);

/* The word that it sleeps on, or 0. */
uint64_t thread_call_futex(const struct thread_call *call);

bool thread_fd_is_on_disk(pid_t tid, int fd);

#endif
