/* Cuts off the frames through which every allocation or wait passes, so that the code which asked
 * for it is the leaf. */
#ifndef WICK_AGGREGATE_IMAGE_EVENT_SITES_H
#define WICK_AGGREGATE_IMAGE_EVENT_SITES_H

#include "profile/profile.h"

stack_id site_in_java(const struct profile *profile, stack_id stack);
stack_id site_in_native_code(const struct profile *profile, stack_id stack);

#endif
