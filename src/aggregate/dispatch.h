#ifndef WICK_AGGREGATE_DISPATCH_H
#define WICK_AGGREGATE_DISPATCH_H

#include "aggregate/aggregation.h"
#include "aggregate/mailbox.h"

/* Carries out the messages of a batch. Returns false if the recording has finished. */
bool dispatch(struct aggregation *aggregation, message_batch *batch);

#endif
