/* The worker's main loop: admits processes, empties their rings, and feeds the aggregator. */
#ifndef WICK_COLLECT_COLLECTOR_H
#define WICK_COLLECT_COLLECTOR_H

#include "aggregate/aggregator.h"
#include "collect/sources/outside.h"
#include "wire/session_key.h"

struct collector;

struct collector_settings {
    struct aggregator_settings aggregation;
    /* Processes join here unless key is NULL, or are sampled from outside unless that is NULL. The
     * collector takes over the socket and the sampler. */
    const struct session_key *key;
    int listen_fd;
    struct outside *outside;
    pid_t root_pid;
    const char *root_program; /* if the root is yet to start it; or NULL */
    bool root_is_shell;       /* of ours, whose waiting does not count */
    int wake_fd;              /* ends a step when it becomes readable; or -1 */
};

/* Call it before starting any thread. It raises the limit on open files. */
struct collector *collector_new(const struct collector_settings *settings);

struct collector_status {
    size_t processes; /* alive */
    bool root_has_ended;
    bool has_paused;  /* some process has */
    bool is_deserted; /* no process is left, and none has come for a while */
    bool is_over;     /* the duration has passed, or the host has stopped the recording */
};

/* Waits a few milliseconds at most, and does what there is to do. */
struct collector_status collector_step(struct collector *collector);

/* Writes the outputs as they are now, and goes on. */
void collector_write(struct collector *collector);

/* Tells the kernel's count for the root and all that it waited for, once it has ended. */
void collector_set_total(struct collector *collector, int64_t cpu_ns);

void collector_add_note(struct collector *collector, const char *note);
void collector_add_figure(struct collector *collector, enum figure_kind kind, int64_t value);

/* Stops every host's sampling, writes the outputs and returns the profile. */
struct profile *collector_finish(struct collector *collector, bool name_survivors,
                                 struct recording_counts *counts);

#endif
