#ifndef WICK_HOST_JVM_WALK_H
#define WICK_HOST_JVM_WALK_H

#include "host/signal/runtime.h"

/* Needs the layout filled in, and the tables of names.h and call_sites.h mapped. */
extern struct runtime jvm_runtime;

#endif
