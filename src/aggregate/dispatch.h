/* What the aggregator's thread does for each message. */
#ifndef WICK_AGGREGATE_DISPATCH_H
#define WICK_AGGREGATE_DISPATCH_H

#include "aggregate/aggregation.h"

void dispatch(struct aggregation *aggregation, const struct message *message);

#endif
