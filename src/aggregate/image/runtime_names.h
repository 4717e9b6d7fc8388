/* The functions that a runtime's agent has named, by the ids that it gave them.
 *
 * A program may make new names for ever, and only the agent knows which ids it will use again. So
 * when there are many at a period's end, the host is asked to send each name again at its next use.
 * At a later period's end, those that have been neither sent nor used since are forgotten. */
#ifndef WICK_AGGREGATE_IMAGE_RUNTIME_NAMES_H
#define WICK_AGGREGATE_IMAGE_RUNTIME_NAMES_H

#include "aggregate/image/compaction.h"
#include "wire/records.h"
#include "wire/ring.h"

#define UNKNOWN_FRAME "[unknown]"

struct runtime_names {
    struct table functions;
    int64_t asked_at_ns; /* on CLOCK_MONOTONIC; 0 unless the host has been asked */
};

/* file may be "". */
function_id add_runtime_function(struct profile *profile, enum function_kind kind, const char *name,
                                 const char *file, uint32_t start_line);

/* Those that a host may set. */
static inline uint32_t runtime_frame_flags(uint64_t word)
{
    return word_frame_flags(word) & (FRAME_INLINED | FRAME_INTERPRETED | FRAME_SUSPENDED);
}

void runtime_names_init(struct runtime_names *names);
void runtime_names_free(struct runtime_names *names);

void runtime_names_add(struct runtime_names *names, struct profile *profile,
                       const struct function_record *record);

/* Returns 0 for an id that has no name yet. */
function_id runtime_names_find(const struct runtime_names *names, uint32_t id);

/* Returns how many names were forgotten. control is NULL for an image that has no host.
 * has_many_others says that names kept elsewhere are reason enough to ask. */
size_t runtime_names_end_period(struct runtime_names *names, bool has_many_others,
                                struct ring_control *control, int64_t end_ns);

void runtime_names_carry(struct runtime_names *names, struct compaction *compaction);

/* False for a compiled template, whose lines are not those of its file. */
bool runtime_function_has_lines(const struct profile *profile, function_id id);

#endif
