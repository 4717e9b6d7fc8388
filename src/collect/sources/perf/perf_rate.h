/* Lowers the rate of the events that sample from outside, as their samples gather. An inherited
 * event's period cannot be changed, so every thread gets a new event. */
#ifndef WICK_COLLECT_SOURCES_PERF_PERF_RATE_H
#define WICK_COLLECT_SOURCES_PERF_PERF_RATE_H

#include "collect/sources/sources.h"

void perf_follow_rate(struct sources *sources);

#endif
