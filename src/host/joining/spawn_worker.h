#ifndef WICK_HOST_JOINING_SPAWN_WORKER_H
#define WICK_HOST_JOINING_SPAWN_WORKER_H

#include "wire/session_key.h"

/* Makes a key and starts a worker for it, out of the host's sight: no SIGCHLD, nothing for wait()
 * to find, none of its descriptors. options is as in WICK_OPTIONS. */
int spawn_worker(const char *options, struct session_key *key, struct error *error);

#endif
