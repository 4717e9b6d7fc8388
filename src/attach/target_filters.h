/* Reads the seccomp filters that a process has beyond wick's own, which takes root. */
#ifndef WICK_ATTACH_TARGET_FILTERS_H
#define WICK_ATTACH_TARGET_FILTERS_H

#include "attach/target.h"

/* Makes the key account for the target's filters. Fails if they cannot be read, or would kill it
 * for loading a library. */
int target_account_for_filters(const struct target *target, struct session_key *key,
                               struct error *error);

#endif
