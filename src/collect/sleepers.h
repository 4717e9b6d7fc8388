/* event=wall: samples the time that threads do not run, from outside, since a signal would end
 * their sleep. /proc tells where a thread sleeps, and its stack is copied once for each sleep. */
#ifndef WICK_COLLECT_SLEEPERS_H
#define WICK_COLLECT_SLEEPERS_H

#include "aggregate/feed.h"
#include "collect/file_pool.h"

struct sleepers;

/* A thread as the image that has its running time knows it. */
struct running_thread {
    uint32_t id;
    uint64_t labels_address; /* or 0 */
};

/* A program, from its start to its exec or end. */
struct sleeping_program {
    pid_t pid;
    uint64_t serial; /* another for each program of a process */
    const char *name;
    uint64_t modules_version; /* changes when it loads one */
    bool is_paused;
    struct image_handle *image; /* of its running time, or NULL */
    bool (*find_thread)(const void *source, pid_t tid, struct running_thread *thread);
    const void *source;
};

struct sleepers *sleepers_new(struct aggregator *aggregator, struct file_pool *files,
                              int64_t interval_ns);
void sleepers_free(struct sleepers *sleepers);

/* When the next round should begin, on CLOCK_MONOTONIC. */
int64_t sleepers_due_ns(const struct sleepers *sleepers);

/* A round visits every program. One that it leaves out is taken to have ended. */
void sleepers_begin_round(struct sleepers *sleepers);
void sleepers_visit(struct sleepers *sleepers, const struct sleeping_program *program);
void sleepers_end_round(struct sleepers *sleepers);

/* Sends the time of the sleeps that are still going on. */
void sleepers_flush(struct sleepers *sleepers);

#endif
