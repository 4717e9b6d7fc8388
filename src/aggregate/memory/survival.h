/* Learns which sites make objects that outlive their first garbage collection. A heap can double
 * between two collections, so its peak would lack the newest objects if all had to wait for one. */
#ifndef WICK_AGGREGATE_MEMORY_SURVIVAL_H
#define WICK_AGGREGATE_MEMORY_SURVIVAL_H

#include "profile/profile.h"
#include "util/id_table.h"

/* All zero knows nothing. */
struct survival {
    htab_t sites;
    uint64_t collections; /* that have ended; the caller counts them */
};

/* A site is a hash of a stack's innermost lines. It stays the same when the runtime compiles them,
 * which changes the stack's id. */
uint32_t survival_site(const struct profile *profile, stack_id stack);

/* Takes what its first collection did to an object. */
void survival_add_fate(struct survival *survival, uint32_t site, bool has_survived);

/* True if the site's latest objects have nearly all survived. */
bool survival_is_expected(const struct survival *survival, uint32_t site);

void survival_forget_sites(struct survival *survival);

#endif
