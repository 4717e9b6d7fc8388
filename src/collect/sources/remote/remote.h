/* One process that is watched from outside. Tells the aggregator what a host would have told it. */
#ifndef WICK_COLLECT_SOURCES_REMOTE_REMOTE_H
#define WICK_COLLECT_SOURCES_REMOTE_REMOTE_H

#include "aggregate/feed.h"
#include "collect/file_pool.h"
#include "collect/sources/perf/perf_record.h"
#include "collect/tick_log.h"
#include "symbolize/kernel_symbols.h"
#include "util/id_table.h"
#include "util/table.h"

/* What all remotes share. */
struct remotes {
    struct aggregator *aggregator;
    struct file_pool *files;
    struct kernel_symbols kernel;
    bool injects_agents;     /* so a runtime is sampled from outside only until it has its own */
    VECTOR(uint64_t) record; /* the one being made */
};

struct remote_thread {
    uint32_t tid;
    bool is_announced;
    int64_t ticks;    /* of its traced timer */
    int64_t named_ns; /* when its name was last read, if no record tells of it */
    int64_t armed_ns; /* since when it has had a sampler; INT64_MAX if it has none */
    uint64_t
        short_copy_end; /* the address at which the kernel last cut a copy of its stack short */
    char name[THREAD_NAME_BYTES];
    struct tick_log met_at;
};

struct remote_mapping {
    struct mapping mapping; /* owns the path */
    uint64_t arrival;
};

/* See perf_rest.h. */
struct perf_rest {
    bool is_resting;
    bool shares_events; /* with its parent or a child */
    bool is_restless;   /* in the last span that was judged */
    int64_t samples, since_ns, since_cpu_ns;
    double switches_per_cpu_ns; /* the sum over that span's probes */
};

struct remote {
    uint32_t pid;
    struct remotes *remotes;
    int root_fd;
    struct credentials user; /* its parent's, if it was gone before they were read */
    account_id account;      /* or 0, if its samples are of no CPU time */
    bool may_lack_mappings;  /* since records were lost */
    htab_t threads;
    int64_t missed_ns; /* by perf events, where timers would not have missed it */
    uint32_t full_copies;
    struct perf_rest rest;

    /* Of the program that it runs now: */
    char program[64];
    VECTOR(struct remote_mapping) mappings; /* a module's id is its place here */
    uint64_t arrivals, announced_arrivals;
    int64_t mappings_read_ns;       /* from /proc */
    uint64_t mappings_version;      /* as remote_refresh_mappings was last told */
    struct image_handle *image;     /* NULL until there is something to show */
    const struct language *runtime; /* that it has loaded, if an agent could show its frames */
    int64_t runtime_ns;             /* sampled since, until it has the note on its missing frames */
    bool is_go;
    uint64_t go_start, go_end; /* of a module with Go's code and no C, or 0 */
    file_uses files;
    struct table kernel_names; /* that the image knows */
};

/* The new remote starts as a copy of parent, unless that is NULL. */
struct remote *remote_new(struct remotes *remotes, uint32_t pid, const struct remote *parent);
void remote_free(void *remote);

bool remote_is_in_pure_go(const struct remote *remote, uint64_t pc);

/* Adds the thread if it is new. */
struct remote_thread *remote_thread(struct remote *remote, uint32_t tid);
void remote_name_thread(struct remote *remote, uint32_t tid, const char *name);

/* For an announced thread, of whose name the kernel has kept only the start. */
void remote_send_whole_name(struct remote *remote, uint32_t tid, const char *name);

/* Here and in a sample, cpu_ns is the thread's clock since its first, or 0 if that is not known. */
void remote_end_thread(struct remote *remote, uint32_t tid, int64_t cpu_ns);

/* A path also completes the name of the program, which the kernel cuts short. */
mapping_visitor remote_add_mapping;
void remote_read_mappings(struct remote *remote); /* from /proc */

/* For a process of whose mappings no record tells, before a stack is read. It reads them again if
 * they are old, if they lack pc, or if version has changed, which is any count of the caller's that
 * rises as modules are loaded. pc and version may be 0. */
void remote_refresh_mappings(struct remote *remote, uint64_t pc, uint64_t version);

/* Tells the aggregator of the image, its new mappings and this thread, as a sample needs. */
void remote_announce(struct remote *remote, uint32_t tid);
void remote_send_sample(struct remote *remote, const struct perf_record *record, uint16_t flags,
                        int64_t weight, int64_t cpu_ns);

/* Marks every thread as having no perf event that samples it. */
void remote_forget_samplers(struct remote *remote);

/* Ends the program's image. A later sample begins a new one. */
void remote_end_image(struct remote *remote);

/* Forgets the image, the mappings and the threads, as an exec does. */
void remote_restart(struct remote *remote, const char *program);

#endif
