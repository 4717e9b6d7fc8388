/* Starts sampling running processes and their descendants, each in the best way that it allows: a
 * runtime gets its agent, and anything else perf events or traced timers. The rest have their
 * clocks followed. */
#ifndef WICK_TOOLS_ATTACHMENT_H
#define WICK_TOOLS_ATTACHMENT_H

#include "collect/collector.h"

/* settings has all but the socket and the sampler. Fails if a named process cannot be sampled and
 * no descendant makes up for it. Nothing is then written, and the outputs are freed. */
struct collector *attachment_start(const pid_t *pids, size_t count,
                                   struct collector_settings settings, struct error *error);

#endif
