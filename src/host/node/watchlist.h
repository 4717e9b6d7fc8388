/* Follows sampled objects by weak handles, until the collector frees them. All of this is for the
 * thread of their isolate. */
#ifndef WICK_HOST_NODE_WATCHLIST_H
#define WICK_HOST_NODE_WATCHLIST_H

#include "host/node/api.h"

struct watchlist;
struct watched;

/* Returns NULL for want of memory. */
struct watchlist *watchlist_new(struct isolate *isolate);

/* Takes an object that is about to be filled in. Returns NULL if it cannot be followed. Otherwise
 * it must be given its site before V8 goes on. */
struct watched *watchlist_follow(struct watchlist *list, uint64_t address, uint64_t size,
                                 uint64_t weight);
const void *watched_key(const struct watched *watched);
void watched_set_site(struct watched *watched, uint64_t site);

void watchlist_before_collection(struct watchlist *list, int type);
void watchlist_after_collection(struct watchlist *list);

/* At the program's end: decides on the objects that no collection has seen. */
void watchlist_settle(struct watchlist *list);

/* At a worker's end, which frees its whole heap. */
void watchlist_free(struct watchlist *list);

#endif
