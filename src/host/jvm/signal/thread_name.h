/* Reads a thread's name from its java.lang.Thread. A collector may be moving that, so a name counts
 * only if it starts as the kernel's does. */
#ifndef WICK_HOST_JVM_THREAD_NAME_H
#define WICK_HOST_JVM_THREAD_NAME_H

#include "host/signal/runtime.h"

bool find_java_thread_name(uint64_t vm_thread, const char *cut_name,
                           char name[WHOLE_THREAD_NAME_BYTES]);

#endif
