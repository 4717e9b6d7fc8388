#ifndef WICK_HOST_NODE_SIGNAL_WALK_H
#define WICK_HOST_NODE_SIGNAL_WALK_H

#include "host/signal/runtime.h"

extern struct runtime v8_runtime;

#endif
