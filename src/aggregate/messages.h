/* What aggregator.c queues and aggregation.c carries out. */
#ifndef WICK_AGGREGATE_MESSAGES_H
#define WICK_AGGREGATE_MESSAGES_H

#include "aggregate/aggregator.h"

enum { TIMELINE_SAMPLES = 1 << 18 }; /* past this many, times are rounded more coarsely */

struct image_handle {
    struct image_source source;
    struct ring ring;
    struct image *image;
    size_t index; /* among the live images */
};

enum message_type {
    MESSAGE_ADD_IMAGE,
    MESSAGE_END_IMAGE,
    MESSAGE_MODULE,
    MESSAGE_RECORD,
    MESSAGE_ACCOUNT,
    MESSAGE_UNSAMPLED,
    MESSAGE_NOTE,
    MESSAGE_ANSWER,
    MESSAGE_CHECKPOINT,
    MESSAGE_WRITE,
    MESSAGE_END_PERIOD,
    MESSAGE_FINISH,
};

struct message {
    enum message_type type;
    int fd;
    struct image_handle *image;
    union {
        int64_t number;
        const char *refusal;
    };
    uint64_t body[]; /* a record, a struct image_time or a text */
};

/* The state of the aggregator's thread. */
struct aggregation {
    struct aggregator_settings settings;
    struct recording recording;
    VECTOR(struct image_handle *) images;
    struct binary_files files;
    size_t usual_size;            /* of the profile after one period; 0 until then */
    _Atomic bool has_perf_events; /* the one field that the other thread sets */
    bool changed;                 /* since the outputs were last written in full */
    uint64_t checkpointed_samples;
    int64_t next_checkpoint_ns;
};

void aggregation_init(struct aggregation *aggregation, const struct aggregator_settings *settings);
void aggregation_apply(struct aggregation *aggregation, const struct message *message);

/* For periods.c. The first brings the profile up to date for a writer. */
struct profile *aggregation_settle(struct aggregation *aggregation);
struct profile *aggregation_new_profile(const struct aggregation *aggregation);

/* Writes what has come since the last period ended. Returns the first failure, or NULL. */
const char *period_write(struct aggregation *aggregation);

/* Writes and sends it, and starts the next period. end_ns is on CLOCK_MONOTONIC. */
void period_end(struct aggregation *aggregation, int64_t end_ns);

#endif
