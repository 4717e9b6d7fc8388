/* Fills in signal/layout.h for the running JVM. */
#ifndef WICK_HOST_JVM_LEARN_LAYOUT_H
#define WICK_HOST_JVM_LEARN_LAYOUT_H

#include "common/error.h"
#include "host/jvm/vm_tables.h"

/* Call it on one of the VM's threads, once the VM has settled its options. library is libjvm.so's
 * handle. The error says what is unknown about this VM. */
int learn_layout(const struct vm_tables *tables, void *library, struct error *error);

#endif
