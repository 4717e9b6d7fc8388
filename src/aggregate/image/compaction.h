/* Carries what live processes still need into a fresh profile, so that the old one can go with all
 * the stacks, names and origins that have piled up in it. */
#ifndef WICK_AGGREGATE_IMAGE_COMPACTION_H
#define WICK_AGGREGATE_IMAGE_COMPACTION_H

#include "profile/copier.h"

struct compaction {
    struct copier copier;
};

/* to must get no samples until compaction_end. */
struct compaction compaction_begin(struct profile *to, const struct profile *from);
void compaction_end(struct compaction *compaction);

/* Each of these takes an item of the old profile, and returns its equivalent in the new profile. */
struct origin carry_origin(struct compaction *compaction, struct origin origin);
origin_id carry_origin_id(struct compaction *compaction, origin_id id);
stack_id carry_stack(struct compaction *compaction, stack_id id);
function_id carry_runtime_function(struct compaction *compaction, function_id id);

#endif
