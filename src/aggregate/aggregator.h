/* The worker's second thread, which owns the profile. Naming an address or writing a file can take
 * seconds, and the rings cannot wait that long. So these calls, all from one other thread, only
 * queue their work, which is done in order. */
#ifndef WICK_AGGREGATE_AGGREGATOR_H
#define WICK_AGGREGATE_AGGREGATOR_H

#include "aggregate/image.h"
#include "aggregate/outputs.h"
#include "wire/ring.h"

struct aggregator;
struct image_handle;

struct aggregator_settings {
    const struct sampling_options *sampling;
    const char *command;
    struct outputs *outputs; /* the aggregator's until aggregator_finish */
    bool is_outside;         /* every process is sampled from outside, and none joins */
};

struct aggregator *aggregator_start(const struct aggregator_settings *settings);

/* ring, if it has a control block, is where answers and hints go. Ending the image unmaps it. */
struct image_handle *aggregator_add_image(struct aggregator *aggregator,
                                          const struct image_source *source, struct ring ring);
void aggregator_end_image(struct aggregator *aggregator, struct image_handle *image);

/* Files are numbered from 0 in order of first use; fd is the aggregator's from then on, or -1. */
void aggregator_add_module(struct aggregator *aggregator, struct image_handle *image,
                           const struct module_record *record, uint32_t file_number, int fd);
void aggregator_add_record(struct aggregator *aggregator, struct image_handle *image,
                           const struct record *record);
void aggregator_account(struct aggregator *aggregator, struct image_handle *image,
                        struct image_time time);

/* Some thread has been given a perf event, whether or not it ever ticks. */
void aggregator_note_perf(struct aggregator *aggregator);

/* CPU time of a program that never joined. */
void aggregator_add_unsampled(struct aggregator *aggregator, const char *program, int64_t cpu_ns);
void aggregator_add_note(struct aggregator *aggregator, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Does what the record asks and answers in the image's ring; with refusal, only answers. */
void aggregator_answer(struct aggregator *aggregator, struct image_handle *image,
                       const struct write_record *record, const char *refusal);

/* Both write the outputs, unless nothing has changed. A checkpoint is also skipped if the last
 * one took too long for another so soon. */
void aggregator_checkpoint(struct aggregator *aggregator);
void aggregator_write(struct aggregator *aggregator);

/* What was queued so far makes one profile, and the next begins. end_ns is on CLOCK_MONOTONIC. */
void aggregator_end_period(struct aggregator *aggregator, int64_t end_ns);

/* Lets the thread at what is queued. Unless urgent, only if enough is, or it has waited long. */
void aggregator_flush(struct aggregator *aggregator, bool urgent);

/* While this holds, leave records in their rings, where a loss is counted. */
bool aggregator_is_behind(const struct aggregator *aggregator);

/* Writes the outputs, and returns the last period's profile. Every image must have ended. */
struct profile *aggregator_finish(struct aggregator *aggregator, struct recording_counts *counts);

#endif
