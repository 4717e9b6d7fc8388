/* A seccomp filter may kill a thread for any call that wick has it make. */
#ifndef WICK_PTRACE_FILTERS_H
#define WICK_PTRACE_FILTERS_H

#include <linux/filter.h>
#include <stdbool.h>
#include <sys/types.h>

/* Reads one of a stopped thread's filters, which takes root. Returns its length, or -1. */
long filter_read(pid_t tid, long index, struct sock_filter code[BPF_MAXINSNS]);

/* Whether no filter objects to the calls of detours and timers. For a thread that is not stopped,
 * that is known only if it has no filter beyond wick's own. */
bool filters_allow_detours(pid_t tid);

#endif
