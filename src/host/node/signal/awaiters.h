/* The callers of an async function that was resumed, which are on no stack: they wait for its
 * promise. All of this may fault. */
#ifndef WICK_HOST_NODE_SIGNAL_AWAITERS_H
#define WICK_HOST_NODE_SIGNAL_AWAITERS_H

#include "host/signal/runtime.h"

enum awaiters { AWAITERS_NONE, AWAITERS_PUSHED, AWAITERS_CUT_SHORT };

/* function is that of a frame. If it is the closure by which V8 resumes an async function or
 * generator, this pushes the functions that await that one, nearest first. */
enum awaiters awaiters_push(struct walk *walk, uint64_t function);

#endif
