/* Cuts off the frames through which every allocation or wait passes, so that the code which asked
 * for it is the leaf. */
#ifndef WICK_AGGREGATE_IMAGE_EVENT_SITES_H
#define WICK_AGGREGATE_IMAGE_EVENT_SITES_H

#include "profile/profile.h"

/* For an event that an agent reported: the stack up to its last frame in an agent's language. */
stack_id site_in_language(const struct profile *profile, stack_id stack);

/* For any event: the stack without the plumbing that the table of languages lists. */
stack_id site_in_native_code(const struct profile *profile, stack_id stack);

#endif
