/* One thread of an image: builds its stacks, and keeps its ledger. */
#ifndef WICK_AGGREGATE_IMAGE_SAMPLED_THREAD_H
#define WICK_AGGREGATE_IMAGE_SAMPLED_THREAD_H

#include "aggregate/image/frame_map.h"
#include "aggregate/image/hooked_events.h"
#include "common/macros.h"

/* What the threads of one image share. */
struct thread_group {
    struct recording *recording;
    struct frame_map frames;
    struct hooked_events hooked;
    int64_t idle_ns;
};

struct path_step {
    uint64_t word;
    stack_id stack; /* up to and with the word's frames */
};

struct recent_tick {
    int64_t time_ns, weight_ns;
    stack_id stack;
};

struct sampled_thread {
    uint32_t id, entry;
    account_id account;
    struct origin origin;
    origin_id
        origin_id; /* while it runs; 0 until the next sample, since most short threads have none */
    stack_id sleeping_stack;
    enum thread_activity sleeping_state;
    int64_t queued_ns;             /* for a CPU, before there was a stack to give it to */
    VECTOR(struct path_step) path; /* of the previous sample, root first */
    bool path_lacks_names;
    int64_t cpu_ns; /* put into the ledger so far */
    struct ledger ledger;
    /* For stalls: */
    VECTOR(struct recent_tick) recent_ticks;
    stack_id loop_stack; /* of the last SAMPLE_OF_LOOP */
    enum thread_activity loop_state;
};

/* Whether the runtime has named all of a sample's functions. thread may be NULL. */
bool sampled_thread_can_name(const struct thread_group *group, const struct sampled_thread *thread,
                             const struct sample_record *sample);

/* Takes a sample, a name, labels or the thread's end. */
void sampled_thread_apply(struct thread_group *group, struct sampled_thread *thread,
                          const struct record *record);

#endif
