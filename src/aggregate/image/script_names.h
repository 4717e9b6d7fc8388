/* The frames of an image's JavaScript, whose names and lines come from the symbolizer. */
#ifndef WICK_AGGREGATE_IMAGE_SCRIPT_NAMES_H
#define WICK_AGGREGATE_IMAGE_SCRIPT_NAMES_H

#include "symbolize/client/script_symbols.h"

/* After the host has been asked to send its names again, what it had sent is kept as the earlier
 * generation until none of it can be in use. See runtime_names.h. */
enum { CURRENT_SCRIPTS, EARLIER_SCRIPTS, SCRIPT_GENERATIONS };

struct script_names {
    struct symbolizer *symbolizer;
    struct rights rights;
    int root_fd;
    struct script_symbols *generations[SCRIPT_GENERATIONS]; /* each may be NULL */
    struct table frames;                                    /* by word */
};

void script_names_init(struct script_names *names, struct symbolizer *symbolizer, int root_fd);
void script_names_set_rights(struct script_names *names, const struct rights *rights);
void script_names_free(struct script_names *names);

/* For the records of wire/scripts.h. */
void script_names_add_record(struct script_names *names, const struct record *record);

/* From now on, functions of scripts whose text has not all come can be named, without it. */
void script_names_stop_waiting(struct script_names *names);

/* These take a word of the kind WORD_FUNCTION. The last gives 0 if it is of no script. */
void script_names_request(struct script_names *names, uint64_t word);
bool script_names_can_name(const struct script_names *names, uint64_t word);
frame_id script_names_frame(struct script_names *names, struct profile *profile, uint64_t word);

/* Before the next use with another profile. */
void script_names_forget_frames(struct script_names *names);

bool script_names_are_many(const struct script_names *names);

/* Drops the earlier generation, and makes the current one that if the host has just been asked. */
void script_names_age(struct script_names *names, bool has_asked);

#endif
