/* The source that finds language runtimes under `wick attach`, and loads their agents.
 *
 * A helper process does the work for each target. Waiting for a safe moment can take seconds, in
 * which the collector must go on draining rings, and a JVM is spoken to under its owner's ids,
 * which would change those of every thread of the worker. */
#ifndef WICK_COLLECT_SOURCES_AGENTS_H
#define WICK_COLLECT_SOURCES_AGENTS_H

#include "collect/sources/sources.h"
#include "util/table.h"
#include "wire/session_key.h"

struct agents {
    int epoll_fd;                          /* readable when a helper has something to say */
    VECTOR(struct injection *) injections; /* in the order in which they were asked for */
    struct table without_runtime;          /* signatures of sets of modules that were searched */
    size_t outcomes;                       /* of loading, good or bad */

    /* Where agents join. The socket is made for the first of them, in its network namespace. */
    int listen_fd; /* or -1; the collector closes it */
    struct session_key key;
};

/* Makes agents one of the sources. */
void agents_open(struct sources *sources);

/* Asks for a search of the process's modules, which agents_drain begins. */
void agents_search(struct sources *sources, const struct process *process);

/* Has the agent of the runtime that the search has just found loaded. */
void agents_inject(struct sources *sources, const struct process *process);

/* Starts helpers, and reports what they have said. Never waits. The helper of a runtime that the
 * last call reported is dismissed, unless agents_inject has been called for it. */
void agents_drain(struct sources *sources);

/* Dismisses the process's helper, if it has one. */
void agents_forget(const struct process *process);

/* Dismisses every helper, and does not wait for them. */
void agents_close(struct sources *sources);

#endif
