/* Gives methods and stubs their function ids. A name is copied while its frame is on the stack, so
 * unloading a class loses nothing. Both return 0 if the ring has no room for a new name. */
#ifndef WICK_HOST_JVM_NAMES_H
#define WICK_HOST_JVM_NAMES_H

#include "host/jvm/signal/method.h"

enum { NAME_SETS = 1 << 15, NAME_WAYS = 4 };

/* What the worker has been told: each entry is the top of a name's hash above the name's id. The
 * key is the text, since the VM reuses the addresses of methods and symbols. A name that is
 * evicted, or that two threads meet at once, is merely sent again under another id. */
struct sent_names {
    _Atomic uint64_t sets[NAME_SETS][NAME_WAYS];
};
extern struct sent_names *sent_names;

uint32_t name_method(const struct method *method);
uint32_t name_stub(const char *name);

#endif
