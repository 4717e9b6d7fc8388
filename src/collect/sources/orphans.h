/* Finds the descendants whose parent ended before anything told of them. The kernel has given those
 * to an ancestor of the tree. Making wick their subreaper would be exact, but a program could tell:
 * some wait for getppid to return 1. */
#ifndef WICK_COLLECT_SOURCES_ORPHANS_H
#define WICK_COLLECT_SOURCES_ORPHANS_H

#include "collect/sources/sources.h"
#include "wire/session_key.h"

/* An orphan that may be the tree's or not. */
struct stray {
    pid_t pid;
    int64_t start_ns;
};

struct orphans {
    bool inherit_key; /* the root had the key in its environment from its start */
    VECTOR(struct stray) strays;
};

/* Reports each orphan that has the key in its environment, is in a session that the tree leads, or
 * is a fork of a program that the tree still runs. One that merely shares the tree's session, or
 * whose environment was cleared, becomes a stray. key may be NULL. */
void orphans_find(struct orphans *orphans, struct sources *sources, const struct session_key *key);

/* Gives a note to each stray that has used enough CPU time to matter, and forgets it. */
void orphans_name_strays(struct orphans *orphans, struct sources *sources);

#endif
