/* Reads Thread#name, for which Ruby has no C function. Its place in the thread's structure differs
 * between builds, so it is learned: it is the string that starts as the kernel's name does. */
#ifndef WICK_HOST_RUBY_SIGNAL_THREAD_NAME_H
#define WICK_HOST_RUBY_SIGNAL_THREAD_NAME_H

#include "host/signal/runtime.h"

bool find_ruby_thread_name(uint64_t thread_object, const char *cut_name,
                           char name[WHOLE_THREAD_NAME_BYTES]);

#endif
