/* The first of two passes over messages. Asking the symbolizer about one address at a time would
 * cost more than naming it, so all that the samples will need is asked for here, together. */
#ifndef WICK_AGGREGATE_LOOK_AHEAD_H
#define WICK_AGGREGATE_LOOK_AHEAD_H

#include "aggregate/aggregation.h"

typedef VECTOR(struct message *) message_list;

/* Carries out the messages that add images and modules or change rights, has copied stacks unwound,
 * and fetches the names of all new frames. */
void look_ahead(struct aggregation *aggregation, const message_list *messages);

#endif
