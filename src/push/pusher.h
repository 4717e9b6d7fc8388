/* Sends profiles to a server from a thread of its own, so that no server can hold up sampling. A
 * profile that is given up is reported on stderr and counted. */
#ifndef WICK_PUSH_PUSHER_H
#define WICK_PUSH_PUSHER_H

#include "common/error.h"
#include "profile/profile.h"

struct pusher;

struct push_counts {
    uint64_t sent, dropped;
};

/* Loads libcurl, and contacts nobody. NULL on failure. */
struct pusher *pusher_new(const char *url, struct error *error);

/* Never waits: with a full backlog, the oldest profile is dropped. */
void pusher_send(struct pusher *pusher, const struct profile *profile, bool with_threads);
struct push_counts pusher_counts(struct pusher *pusher);

/* Sends the backlog until a few seconds pass without progress, and frees the pusher. */
struct push_counts pusher_finish(struct pusher *pusher);

#endif
