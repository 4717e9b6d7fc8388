/* One process that is watched from outside. Tells the aggregator what a host would have told it. */
#ifndef WICK_COLLECT_OUTSIDE_SUBJECT_H
#define WICK_COLLECT_OUTSIDE_SUBJECT_H

#include "aggregate/feed.h"
#include "collect/file_pool.h"
#include "collect/outside/kernel_symbols.h"
#include "collect/outside/perf_record.h"
#include "util/id_table.h"
#include "util/table.h"

/* What all subjects share. */
struct outlet {
    struct aggregator *aggregator;
    struct file_pool *files;
    struct kernel_symbols kernel;
    int64_t weight; /* of a sample */
    bool counts_events;
    int64_t shown;           /* the sum of all that subjects have accounted for */
    VECTOR(uint64_t) record; /* the one being made */
};

struct subject_thread {
    uint32_t tid;
    bool is_announced;
    int64_t armed_ns; /* since when it has had a sampler; INT64_MAX if it has none */
    char name[THREAD_NAME_BYTES];
};

struct subject_mapping {
    struct mapping mapping; /* owns the path */
    uint64_t arrival;
};

struct subject {
    uint32_t pid;
    struct outlet *outlet;
    int root_fd;
    bool is_sampled; /* or its clock is followed; otherwise it is only watched for an exec */
    bool is_held;    /* the process tree answers for it too, and says when to forget it */
    bool is_orphan;  /* nobody in the tree will wait for it */
    bool has_ended;
    bool may_lack_mappings; /* since records were lost */
    htab_t threads;
    int64_t start_ns, cpu_ns; /* its clock: up to where it is accounted for, and the latest */

    /* Of the program that it runs now: */
    char program[64];
    VECTOR(struct subject_mapping) mappings; /* a module's id is its place here */
    uint64_t arrivals, announced_arrivals;
    struct image_handle *image; /* NULL until there is something to show */
    file_uses files;
    struct table kernel_names; /* that the image knows */
    uint64_t samples, lost_samples;
    int64_t shown;
};

/* It starts as a copy of its parent, if it has one. */
struct subject *subject_new(struct outlet *outlet, uint32_t pid, const struct subject *parent);
void subject_free(void *subject);

/* Adds the thread if it is new. */
struct subject_thread *subject_thread(struct subject *subject, uint32_t tid);
void subject_name_thread(struct subject *subject, uint32_t tid, const char *name);
void subject_end_thread(struct subject *subject, uint32_t tid);

mapping_visitor subject_add_mapping;
void subject_read_mappings(struct subject *subject); /* from /proc */
bool subject_maps(const struct subject *subject, uint64_t address);

/* Tells the aggregator of the image, its new mappings and this thread, as a sample needs. */
void subject_announce(struct subject *subject, uint32_t tid);
void subject_send_sample(struct subject *subject, const struct perf_record *record, uint16_t flags,
                         int64_t weight);

/* Both, for a sample of its running time. */
void subject_add_sample(struct subject *subject, const struct perf_record *record);
void subject_add_lost(struct subject *subject, uint64_t count);

/* Returns false once the process is gone. */
bool subject_read_clock(struct subject *subject);

/* From now on its time is in the profile. See outside_adopt for left_at_ns. */
void subject_begin_account(struct subject *subject, int64_t left_at_ns);

/* Shows what its samples do not explain. The second is for the end of a program's sampling. */
void subject_account(struct subject *subject);
void subject_close_account(struct subject *subject);

/* After an exec. */
void subject_restart(struct subject *subject, const char *program);

#endif
