/* The worker's second thread, which owns the profile. Naming an address or writing a file can take
 * seconds, and the rings cannot wait that long. So these calls and those of feed.h, all from one
 * other thread, only queue a message in the mailbox. dispatch.c carries them out in order:
 * image/ turns records into weighed samples, and output/ saves and sends profiles. */
#ifndef WICK_AGGREGATE_AGGREGATOR_H
#define WICK_AGGREGATE_AGGREGATOR_H

#include "aggregate/aggregation.h"

struct aggregator *aggregator_start(const struct aggregator_settings *settings);

/* Some thread has been given a perf event, whether or not it ever ticks. */
void aggregator_note_perf(struct aggregator *aggregator);

/* Some process ticks by setitimer, whether that was asked for or not. */
void aggregator_note_itimer(struct aggregator *aggregator);

/* See accountant_review. */
void aggregator_review(struct aggregator *aggregator, int64_t total_ns, const char *unseen_program);

void aggregator_add_figure(struct aggregator *aggregator, struct figure figure);

/* Marks all of a thread's samples, earlier ones too; see profile/paced.h. */
void aggregator_mark_paced(struct aggregator *aggregator, struct paced_thread_id thread);

/* Does what the record asks and answers in the image's ring; with refusal, only answers. */
void aggregator_answer(struct aggregator *aggregator, struct image_handle *image,
                       const struct write_record *record, const char *refusal);

/* Both write the outputs, unless nothing has changed. A checkpoint is also skipped if the last
 * one took too long for another so soon. */
void aggregator_checkpoint(struct aggregator *aggregator);
void aggregator_write(struct aggregator *aggregator);

/* What was queued so far makes one profile, and the next begins. end_ns is on CLOCK_MONOTONIC. */
void aggregator_end_period(struct aggregator *aggregator, int64_t end_ns);

/* Hands the queued messages to the aggregator's thread. Unless that is urgent, it happens only once
 * many are queued or they have waited long. */
void aggregator_flush(struct aggregator *aggregator, bool urgent);

/* Writes the outputs, and returns the last period's profile. Every image must have ended. */
struct profile *aggregator_finish(struct aggregator *aggregator, struct recording_counts *counts);

#endif
