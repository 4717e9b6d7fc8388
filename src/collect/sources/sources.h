/* What all sources share. A source passes samples to the aggregator, and reports whatever else it
 * sees to the tree, as events. It decides nothing, and changes no row. */
#ifndef WICK_COLLECT_SOURCES_SOURCES_H
#define WICK_COLLECT_SOURCES_SOURCES_H

#include "collect/notes.h"
#include "collect/rate.h"
#include "collect/sources/remote/remote.h"
#include "collect/tree/tree.h"

/* For event=stall: what is known of a process's event loops. */
struct loop_search {
    bool has_seen_poll, has_descriptor;
    int64_t due_ns, gap_ns;
};

/* What the sources hold for one row. Each pointer may be NULL. */
struct process_handles {
    int pidfd;                   /* -1 if the process had ended, or the kernel has none */
    struct host *host;           /* the ring that it writes to, or last wrote to */
    struct remote *remote;       /* if it is, or was, watched from outside */
    struct traced *traced;       /* if that was by timers */
    struct injection *injection; /* under way */
    struct loop_search loop_search;
};

struct sources {
    const struct sampling_options *sampling;
    const struct tree *tree;
    action_list waiting; /* for actions_run */

    /* The first two are NULL until the recording begins. */
    struct aggregator *aggregator;
    struct file_pool *files;
    struct remotes remotes;
    struct notes notes;
    struct rate rate;
    uint64_t lost_samples;

    int epoll_fd; /* an event's data is the process that has ended, or NULL for any other news */
    int64_t start_ns; /* of the worker, on CLOCK_BOOTTIME: what is older is no part of the tree */

    struct perf_source *perf;  /* NULL until it is opened */
    struct sleepers *sleepers; /* NULL except for event=wall */
    struct tasks *tasks;       /* with event=await */
    struct agents *agents;     /* NULL except under `wick attach` */
};

void sources_init(struct sources *sources, struct tree_settings settings);

/* Gives the sources somewhere to send their samples. */
void sources_connect(struct sources *sources, struct aggregator *aggregator);

/* Every row must have been removed first. */
void sources_free(struct sources *sources);

/* Gives the event to the tree, and returns what tree_apply does. Actions that keep the books are
 * done at once, and the others wait for actions_run. A time of 0 stands for now. */
const struct process *sources_report(struct sources *sources, struct process_event event);

#define REPORT(sources, event_kind, subject, ...) \
    sources_report(                               \
        sources, (struct process_event){.kind = (event_kind), .process = (subject), __VA_ARGS__})

/* The nearest of a process's ancestors that has a row and has not ended, or NULL. */
const struct process *sources_find_ancestor(const struct sources *sources, pid_t pid);

/* Reports the process's CPU time, which can be read until its parent has waited for it. */
void sources_read_clock(struct sources *sources, const struct process *process, int64_t now_ns);

/* Reports that a method could not be started: for that reason, or since the process has ended. */
void sources_report_refusal(struct sources *sources, const struct process *process,
                            enum method method, const struct error *why);

/* Counts samples that were dropped. */
void sources_report_loss(struct sources *sources, const struct process *process, uint64_t samples,
                         int64_t weight);

/* Gives the process its remote, as a copy of parent unless that is NULL. */
struct remote *sources_add_remote(struct sources *sources, const struct process *process,
                                  const struct remote *parent);

/* Reads the name and the mappings of a process that has a remote from /proc. */
void sources_inspect_remote(struct sources *sources, const struct process *process);

/* Removes the row. Its ring, its tracer and its injection must have been taken from it. */
void sources_remove(struct sources *sources, const struct process *process);

#endif
