/* What the images of one recording share. */
#ifndef WICK_AGGREGATE_IMAGE_RECORDING_H
#define WICK_AGGREGATE_IMAGE_RECORDING_H

#include "aggregate/accounting/accountant.h"
#include "aggregate/accounting/ledger.h"
#include "aggregate/memory/live_heap.h"
#include "profile/known_values.h"
#include "profile/thread_states.h"
#include "symbolize/symbolizer.h"

struct recording_counts {
    uint64_t perf_samples, timer_samples, hooked_samples, lost_samples;
    uint64_t compared, agreed; /* stacks on which the fast unwinder and libunwind were compared */
};

struct recording {
    struct profile *profile;
    struct symbolizer *symbolizer;
    int64_t start_ns; /* CLOCK_MONOTONIC */
    struct table pools;
    struct accountant *accountant;
    bool is_unwritten;      /* it has changed since the outputs were last written in full */
    bool keeps_whole_names; /* of threads; see name_abridged */
    bool has_thread_states;
    bool hides_ticks;      /* they only serve the stalls */
    struct stalls *stalls; /* NULL except for event=stall */
    /* The profile's first metric is that of the ticks. These are the others' numbers, or 0. */
    uint8_t metric_of[KNOWN_VALUE_COUNT];
    int64_t totals[KNOWN_VALUE_COUNT]; /* which a host must not make overflow */
    size_t forgotten_names; /* of runtimes' functions, which the profile holds until compaction */
    struct recording_counts counts;
    struct heap_tree heaps;
};

void recording_init(struct recording *recording, struct profile *profile, int64_t start_ns);

/* Settles what is left, and frees all but the profile. */
void recording_finish(struct recording *recording);

/* Adds a sample to one of the other metrics, if that is being recorded. */
void recording_add_value(struct recording *recording, enum known_value value, struct sample sample);

/* For ticks. In wall time, the origin gets a label with the state. */
origin_id recording_origin(struct recording *recording, struct origin origin,
                           enum thread_activity state);

/* A thread that ends early has too few samples to be weighed alone, and many have none. So it is
 * weighed together with the others of its program that started alike. Empties the ledger. */
void recording_pool(struct recording *recording, string_id program, uint32_t entry,
                    struct ledger *ledger);
void recording_settle_pools(struct recording *recording);

/* Coarser times cannot merge samples of different origins. So as those grow too many, new ones go
 * without these details, in this order. */
enum origin_detail { DETAIL_IDS, DETAIL_THREAD_NAMES, DETAIL_LABELS };
bool recording_keeps(struct recording *recording, enum origin_detail detail);

/* The profile's time for a moment on CLOCK_MONOTONIC. One that cannot be right counts as now. */
int64_t recording_time(const struct recording *recording, int64_t monotonic_ns);

#endif
