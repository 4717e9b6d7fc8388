/* Copies samples from one profile into another, with only the stacks and strings that they use. */
#ifndef WICK_PROFILE_COPIER_H
#define WICK_PROFILE_COPIER_H

#include "profile/profile.h"

struct copier {
    struct profile *to;
    const struct profile *from;
    const bool *hidden;        /* functions to leave out of stacks, by id; or NULL */
    const bool *hidden_stacks; /* likewise, the stacks whose last frame to leave out */

    /* New ids plus one, by old id. */
    uint32_t *frames, *stacks, *origins;
    VECTOR(uint32_t) path;
};

struct copier copier_new(struct profile *to, const struct profile *from);
void copier_free(struct copier *copier);

void copier_add_sample(struct copier *copier, struct sample sample);

/* Copies all but samples and other metrics: the command, units, times and notes. */
void copier_add_description(struct copier *copier);
void copier_add_notes(struct copier *copier);

/* Adds one like this, of the source's, and selects it. Returns the number to swap it back with. */
size_t copier_begin_metric(struct copier *copier, const struct metric *metric);

#endif
