/* Reaches the socket at which a HotSpot JVM takes commands. */
#ifndef WICK_ATTACH_JVM_LISTENER_H
#define WICK_ATTACH_JVM_LISTENER_H

#include "attach/target.h"

/* Has the JVM open the socket if it has not yet. Returns a connected descriptor. */
int jvm_listener_connect(const struct target *target, struct error *error);

#endif
