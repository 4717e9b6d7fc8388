/* The worker's main loop: admits processes, empties their rings, and feeds the aggregator. */
#ifndef WICK_COLLECT_COLLECTOR_H
#define WICK_COLLECT_COLLECTOR_H

#include "aggregate/aggregator.h"
#include "util/proc.h"
#include "wire/session_key.h"

struct collector;
struct perf_source;
struct tracer;

struct collector_settings {
    struct aggregator_settings aggregation;
    /* Processes join at listen_fd, unless key is NULL. perf, unless it is NULL, samples the root
     * from outside. The collector takes over both the socket and perf. */
    const struct session_key *key;
    int listen_fd;
    struct perf_source *perf;
    pid_t root_pid;
    const char *root_program; /* as it was typed, if the root is yet to start it; or NULL */
    struct tracer *root_hold; /* from collector_catch_exec, which is taken over; or NULL */
    bool root_is_shell;       /* of ours, whose waiting does not count */
    int wake_fd;              /* ends a step when it becomes readable; or -1 */
};

/* For a command that is about to start, and cannot load the library. Its program then waits before
 * its first instruction until collector_new has set up its sampling, however busy the machine is.
 * Returns NULL if it will not. If the exec fails, the caller must call tracer_free. */
struct tracer *collector_catch_exec(const struct sampling_options *sampling, pid_t pid);

/* Call this before starting any thread. It raises the limit on open files. */
struct collector *collector_new(const struct collector_settings *settings);

/* As collector_new, for running processes and their descendants. Returns once each of them has its
 * agent or is sampled otherwise, or wake_fd is readable. Fails if a process in pids cannot be
 * sampled and no agent makes up for it; nothing is then written, and the outputs are freed. */
struct collector *collector_attach(const struct collector_settings *settings, const pid_t *pids,
                                   size_t count, struct error *error);

struct collector_status {
    size_t processes; /* alive */
    bool root_has_ended;
    bool has_paused;  /* some process has, at some time */
    bool is_deserted; /* no process is left, and none has come for a while */
    bool is_over;     /* the duration has passed, or the host has stopped the recording */
};

/* Waits a few milliseconds at most, and does what there is to do. */
struct collector_status collector_step(struct collector *collector);

/* Writes the outputs as they are now, and goes on. */
void collector_write(struct collector *collector);

/* Tells the kernel's count for the root and all that it waited for, once it has ended. */
void collector_set_total(struct collector *collector, int64_t cpu_ns);

void collector_add_figure(struct collector *collector, enum figure_kind kind, int64_t value);

/* Stops every host's sampling, writes the outputs and returns the profile. Unless survivors is
 * NULL, the profile names and counts the processes that outlive the recording, and *survivors is
 * their list, as text to free, or NULL. */
struct profile *collector_finish(struct collector *collector, char **survivors,
                                 struct recording_counts *counts);

#endif
