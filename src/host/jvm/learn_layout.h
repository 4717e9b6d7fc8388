/* Fills in signal/layout.h for the running JVM. */
#ifndef WICK_HOST_JVM_LEARN_LAYOUT_H
#define WICK_HOST_JVM_LEARN_LAYOUT_H

#include "host/jvm/vm_tables.h"

/* Call it once the VM has settled its options. inside_vm is an address in libjvm.so. Returns what
 * the tables fail to describe, or NULL. It leaves vm.thread.slot to its caller. */
const char *learn_layout(const struct vm_tables *tables, const void *inside_vm);

#endif
