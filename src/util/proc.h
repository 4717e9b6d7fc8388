/* What the kernel tells about a process, which may end at any moment. */
#ifndef WICK_UTIL_PROC_H
#define WICK_UTIL_PROC_H

#include "util/safe_open.h"
#include "util/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* Both open /proc/PID/NAME. */
int proc_open(pid_t pid, const char *name, int flags);
FILE *proc_open_stream(pid_t pid, const char *name);

/* Reads /proc/PID/task/TID/NAME. Returns the number of bytes, or -1. */
ssize_t proc_read_entry(pid_t pid, pid_t tid, const char *name, void *bytes, size_t size);

/* A field of /proc/PID/status, such as "SigCgt". Returns false if there is none. */
bool proc_status_field(pid_t pid, const char *field, char *value, size_t size);

/* One of the tab-separated numbers of such a field, or its last if it has fewer. */
enum { LAST_COLUMN = 1000 };
long proc_status_number(pid_t pid, const char *field, int column, long missing);

/* Sets bytes if the line is that field of status or smaps. The name has its colon. */
void proc_parse_size(const char *line, const char *name, int64_t *bytes);

typedef VECTOR(pid_t) pid_list;

/* Both functions append to the list that they are given. */
void proc_list_threads(pid_t pid, pid_list *tids);
void proc_list_children(pid_t pid, pid_list *pids);

/* Cheaper than listing them. Negative if the process is gone. */
long proc_count_threads(pid_t pid);

/* These append the pids of all processes, and the numbers of one's descriptors. */
void proc_list_processes(pid_list *pids);
void proc_list_fds(pid_t pid, pid_list *fds);

/* What /proc calls the file of a descriptor, such as "pipe:[12]"; or NULL. The caller frees it. */
char *proc_fd_name(pid_t pid, int fd);

/* A variable of the environment that the process started with, or NULL. The caller frees it. */
char *proc_variable(pid_t pid, const char *name);

struct mapping {
    uint64_t start, end, offset, inode;
    const char *path;
    bool is_executable, is_writable, is_shared;
};

/* Whether it shows its file to be a loaded program or library: by code, or by variables, since the
 * code may have been moved onto huge pages. wick must open no other mapped file, because an open
 * breaks a lease on it, with a SIGIO that kills by default. */
static inline bool mapping_shows_module(const struct mapping *mapping)
{
    return mapping->is_executable ||
           (mapping->is_writable && !mapping->is_shared && mapping->offset);
}

typedef void mapping_visitor(void *data, const struct mapping *mapping);
void proc_each_mapping(pid_t pid, mapping_visitor *visit, void *data);

/* The lower of its soft limits on address space and data, or UINT64_MAX. */
uint64_t proc_memory_limit(pid_t pid);

/* Opens the mapped file, even if it was deleted. Returns -1 unless the caller is root. */
int proc_open_mapping(pid_t pid, const struct mapping *mapping);

struct task_status {
    char state;              /* such as R, S or T */
    bool is_live;            /* false once it has begun to exit */
    bool has_made_exec;      /* since its fork */
    bool is_kernels;         /* a kernel thread, which has no address space */
    int64_t start_ns;        /* on CLOCK_BOOTTIME */
    int64_t children_ns;     /* the CPU time of those that its process has waited for */
    int64_t children_faults; /* their page faults, which rise with even the briefest child */
    /* Where its stack starts, which each exec draws anew; 0 if that is hidden or not random. */
    uint64_t random_stack;
};

/* The status is all zero once the thread is gone. Times are rounded down to hundredths of a second.
 */
struct task_status proc_task_status(pid_t pid, pid_t tid);
struct task_status proc_parse_task_status(char *text);

/* The page faults of all the process's threads that needed no disk; or 0 if it is gone. */
int64_t proc_minor_faults(pid_t pid);

/* Whether a signal or a tracer has stopped it. */
bool proc_is_stopped(pid_t pid);

/* The signal that has stopped it. That is 0 once its parent has asked, and on older kernels. */
int proc_stop_signal(pid_t pid);

/* The pid, unless its main thread has ended before the others. /proc then shows the process's
 * memory and files only under one of those. */
pid_t proc_live_thread(pid_t pid);

/* Leaves the name alone if the thread is gone. */
void proc_read_name(pid_t pid, pid_t tid, char *name, size_t size);

/* Opens the process's root, as root_adopt gives it. If the process is gone, returns a copy of
 * fallback_fd, or -1. */
int proc_open_root(pid_t pid, int fallback_fd);

/* Returns the number that a process or thread has in its own pid namespace. */
pid_t proc_own_pid(pid_t pid);

void proc_read_identity(pid_t pid, pid_t *own_pid, int64_t *start_unix_ns);

/* If it is gone, they stay as they are. */
void proc_read_credentials(pid_t pid, struct credentials *credentials);

/* Both functions return -1 once the process is gone. */
pid_t proc_parent(pid_t pid);
bool proc_is_own_descendant(pid_t pid);
int64_t proc_cpu_ns(pid_t pid);

/* Counted in scheduler ticks. */
int64_t proc_kernel_ns(pid_t pid);

/* Up to the first page that cannot be read. Returns how much. */
size_t proc_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size);

/* A thread's totals, which are exact while it sleeps. */
struct schedule {
    int64_t cpu_ns, queued_ns, turns;
};
bool proc_schedule(pid_t pid, pid_t tid, struct schedule *schedule);
/* The same in two steps. Opening costs several times as much as reading. */
int proc_open_schedule(pid_t pid, pid_t tid);
bool proc_read_schedule(int fd, struct schedule *schedule);

/* An entry of its auxiliary vector, or 0. */
uint64_t proc_auxiliary_value(pid_t pid, uint64_t type);

/* Whether that descriptor, or any of its first thousand, is one of epoll or io_uring. */
bool proc_holds_loop(pid_t pid, int fd);
bool proc_holds_any_loop(pid_t pid);

bool proc_is_32_bit(pid_t pid);

enum linkage { LINKAGE_UNKNOWN, LINKAGE_DYNAMIC, LINKAGE_STATIC };
enum linkage proc_linkage(pid_t pid);

#endif
