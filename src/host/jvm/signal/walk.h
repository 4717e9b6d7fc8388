#ifndef WICK_HOST_JVM_WALK_H
#define WICK_HOST_JVM_WALK_H

#include "host/signal/runtime.h"

/* Needs the layout filled in, and faults guarded. */
extern const struct runtime jvm_runtime;

#endif
