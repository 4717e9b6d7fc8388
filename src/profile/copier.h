/* Copies samples from one profile into another, with only the stacks and strings that they use. */
#ifndef WICK_PROFILE_COPIER_H
#define WICK_PROFILE_COPIER_H

#include "profile/profile.h"

struct copier {
    struct profile *to;
    const struct profile *from;
    const bool *hidden;          /* functions to leave out of stacks, by id; or NULL */
    const bool *hidden_stacks;   /* likewise, the stacks whose last frame to leave out */
    const uint32_t *start_lines; /* to give the functions, by id, where not 0; or NULL */
    const uint8_t *builds;       /* new numbers by old, as builds_match gives them; or NULL */
    const uint8_t *gaps;         /* with hidden or hidden_stacks, the result of stack_gaps */

    /* New ids plus one, by old id. */
    uint32_t *frames, *stacks, *origins;
    VECTOR(uint32_t) path;
};

struct copier copier_new(struct profile *to, const struct profile *from);
void copier_free(struct copier *copier);

/* The metric is one of copier->to. */
void copier_add_sample(struct copier *copier, struct metric *metric, struct sample sample);

/* The two parts of that, for a caller that changes the sample. */
stack_id copier_copy_stack(struct copier *copier, stack_id id);
origin_id copier_copy_origin(struct copier *copier, origin_id id);

/* Copies the command, times, figures and notes, and the description of the first metric. */
void copier_add_description(struct copier *copier);
void copier_add_notes(struct copier *copier);

/* Gives a metric of copier->to the description of one of copier->from. Returns the former. */
struct metric *copier_describe_metric(struct copier *copier, struct metric *to,
                                      const struct metric *from);

#endif
