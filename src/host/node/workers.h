/* When its loop runs out, Node stops the workers that are left before it calls any hook for its
 * exit. That shows only in the main thread joining a worker that still runs. */
#ifndef WICK_HOST_NODE_WORKERS_H
#define WICK_HOST_NODE_WORKERS_H

#include "host/node/api.h"

bool is_main_thread(void);

/* The function is then called on the main thread, before a worker's heap is freed. */
void workers_hook(const void *inside_libuv, void (*begin_exit)(void));

/* Each of Node's threads says when it starts and ends, the main one too. */
void workers_thread_starts(struct isolate *isolate);
void workers_thread_ends(void);

#endif
