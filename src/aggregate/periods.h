/* With --every, the profile holds the samples of one period; without, the recording is one period.
 * Names and stacks stay from one to the next, since they are dear to work out, until so many have
 * piled up that a fresh start pays. */
#ifndef WICK_AGGREGATE_PERIODS_H
#define WICK_AGGREGATE_PERIODS_H

#include "aggregate/aggregation.h"

/* Writes and sends the period's profile, and starts the next. end_ns is on CLOCK_MONOTONIC. */
void period_end(struct aggregation *aggregation, int64_t end_ns);

/* The listener takes over the profile of each period but the last, on the aggregator's thread.
 * Set it before the process starts its recording. */
typedef void period_listener(void *data, struct profile *period);
void periods_set_listener(period_listener *listener, void *data);

#endif
