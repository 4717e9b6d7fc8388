/* event=stall: joins what two images say of a process's long turns. Its host's has their bounds and
 * their ticks, and one that the worker makes has their sleeps. profile/stall_list.h says how a
 * profile holds the stalls. */
#ifndef WICK_AGGREGATE_IMAGE_STALLS_H
#define WICK_AGGREGATE_IMAGE_STALLS_H

#include "aggregate/image/sampled_thread.h"
#include "wire/turns.h"

struct stalls *stalls_new(struct recording *recording, int64_t stall_above_ns);
void stalls_free(struct stalls *stalls);

/* thread is NULL if the image has none of the record's id. */
void stalls_apply(struct stalls *stalls, uint32_t pid, const struct sampled_thread *thread,
                  const struct turn_record *record);

/* The host's image has ended, so its turns will not. */
void stalls_end_process(struct stalls *stalls, uint32_t pid);

/* Adds the stacks, origins and notes of the open stalls to the profile, which a copier needs to
 * find there from the start. */
void stalls_prepare(struct stalls *stalls);

/* Gives the stalls that are not in the recording yet. */
void stalls_visit_open(struct stalls *stalls, value_visitor *visit, void *data);

/* Those have been written. */
void stalls_end_period(struct stalls *stalls);

void stalls_carry(struct stalls *stalls, struct compaction *compaction);

/* Says in a copy of the recording's profile whether any loop was seen, and why it has no stalls. */
void stalls_describe(const struct stalls *stalls, struct profile *copy);

#endif
