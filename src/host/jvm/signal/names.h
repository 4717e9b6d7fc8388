/* Gives methods and stubs their function ids. A name is copied while its frame is on the stack, so
 * unloading a class loses nothing. Both return 0 if the ring has no room for a new name. */
#ifndef WICK_HOST_JVM_NAMES_H
#define WICK_HOST_JVM_NAMES_H

#include "host/jvm/signal/method.h"

uint32_t name_method(const struct method *method);
uint32_t name_stub(const char *name);

#endif
