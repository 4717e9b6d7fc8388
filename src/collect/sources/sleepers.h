/* event=wall: samples the time that threads do not run, from outside, since a signal would end
 * their sleep. /proc tells where a thread sleeps, and its stack is read once for each sleep. */
#ifndef WICK_COLLECT_SOURCES_SLEEPERS_H
#define WICK_COLLECT_SOURCES_SLEEPERS_H

#include "collect/sources/sources.h"

struct sleepers *sleepers_new(struct sources *sources);
void sleepers_free(struct sleepers *sleepers);

/* When the next round should begin, on CLOCK_MONOTONIC. */
int64_t sleepers_due_ns(const struct sleepers *sleepers);

/* Ends the time of the processes that have ended or made an exec. Call it often. */
void sleepers_drop_ended(struct sleepers *sleepers);

void sleepers_note_life(struct sleepers *sleepers, const struct process *process, uint32_t tid,
                        const struct thread_life_record *life);

/* Visits every process but one, which may be NULL. */
void sleepers_sample(struct sleepers *sleepers, const struct process *ignored);

/* Sends the time of the sleeps that are still going on. */
void sleepers_flush(struct sleepers *sleepers);

#endif
