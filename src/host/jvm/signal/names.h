/* Gives methods their function ids. A name is copied while its frame is on the stack, so
 * unloading a class loses nothing. Returns 0 if the ring has no room for a new name. */
#ifndef WICK_HOST_JVM_NAMES_H
#define WICK_HOST_JVM_NAMES_H

#include "host/jvm/signal/method.h"

uint32_t name_method(const struct method *method);

#endif
