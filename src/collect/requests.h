/* What a host asks of the worker, and waits for. */
#ifndef WICK_COLLECT_REQUESTS_H
#define WICK_COLLECT_REQUESTS_H

#include "collect/sources/ring/host.h"

/* The worker writes with its own rights and in its own root, so only for a host that has both.
 * Returns why not, or NULL. */
const char *request_refusal(const struct host *host, const struct write_record *request);

/* Works on the host's request to trace a thread, and answers it once that thread's process has
 * stopped its ticks. */
void request_serve_trace(struct host *host, int64_t now_ns);

#endif
