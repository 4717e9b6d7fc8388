/* Names, files and lines of JavaScript functions. All of this may fault. */
#ifndef WICK_HOST_NODE_SIGNAL_FUNCTION_H
#define WICK_HOST_NODE_SIGNAL_FUNCTION_H

#include "host/signal/runtime.h"

enum { NO_POSITION = -1 };

/* The SharedFunctionInfo of a JSFunction, or 0 if the value is something else. */
uint64_t shared_of_function(uint64_t value);

/* Whether it is one of V8's own, which have no script. */
bool shared_is_builtin(uint64_t shared);

/* position counts units of the script's source. */
void function_push(struct walk *walk, uint64_t shared, int32_t position, uint32_t flags);

#endif
