/* Carries what live processes still need into a fresh profile and symbolizer, so that the old ones
 * can go with all that has piled up in them. */
#ifndef WICK_AGGREGATE_IMAGE_RENEWAL_H
#define WICK_AGGREGATE_IMAGE_RENEWAL_H

#include "profile/copier.h"
#include "symbolize/symbolizer.h"

struct renewal {
    struct copier copier;
    struct symbolizer *symbolizer; /* the fresh one */
};

/* to must get no samples until renewal_end. */
struct renewal renewal_begin(struct profile *to, const struct profile *from);
void renewal_end(struct renewal *renewal);

/* Each takes something of the old and returns its like in the new. */
struct origin renew_origin(struct renewal *renewal, struct origin origin);
origin_id renew_origin_id(struct renewal *renewal, origin_id id);
stack_id renew_stack(struct renewal *renewal, stack_id id);
function_id renew_runtime_function(struct renewal *renewal, function_id id);

#endif
