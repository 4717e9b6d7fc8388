/* One image's allocations, frees and waits for locks. */
#ifndef WICK_AGGREGATE_IMAGE_HOOKED_EVENTS_H
#define WICK_AGGREGATE_IMAGE_HOOKED_EVENTS_H

#include "aggregate/image/compaction.h"
#include "aggregate/image/recording.h"
#include "aggregate/memory/heap_values.h"
#include "wire/records.h"
#include "wire/ring.h"

struct hooked_events {
    struct recording *recording;
    struct ring ring; /* may have no control block */
    struct live_heap heap;
    const struct origin *origin; /* the image's */
    htab_t open_waits;           /* by thread, or NULL */
    /* The ring's counts, as far as they have been dealt with: */
    int64_t lost_bytes, lost_wait_ns;
    uint64_t lost_frees;
};

/* The sample has the record's stack, origin, time and weight. */
void hooked_events_add_sample(struct hooked_events *events, const struct sample_record *record,
                              struct sample sample);

/* Takes any record about the heap, the end of a wait, or that of a thread. */
void hooked_events_apply(struct hooked_events *events, const struct record *record);

/* Adds what a full ring has dropped. */
void hooked_events_settle(struct hooked_events *events);

/* Gives what has not ended by a time on CLOCK_MONOTONIC: the heap in use, and waits so far. */
void hooked_events_visit_open(struct hooked_events *events, int64_t now_ns, value_visitor *visit,
                              void *data);

/* Those have been written, up to this time. */
void hooked_events_end_period(struct hooked_events *events, int64_t end_ns);

void hooked_events_carry(struct hooked_events *events, struct compaction *compaction);

/* Adds what is open to the recording, and frees the rest. */
void hooked_events_end(struct hooked_events *events, int64_t end_ns);

#endif
