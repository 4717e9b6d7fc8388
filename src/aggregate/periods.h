/* With --every, the profile holds the samples of one period; without, the recording is one period.
 * Names and stacks stay from one to the next, since they are dear to work out, until so many have
 * piled up that a fresh start pays. */
#ifndef WICK_AGGREGATE_PERIODS_H
#define WICK_AGGREGATE_PERIODS_H

#include "aggregate/aggregation.h"

/* Writes and sends the period's profile, and starts the next. end_ns is on CLOCK_MONOTONIC. */
void period_end(struct aggregation *aggregation, int64_t end_ns);

#endif
