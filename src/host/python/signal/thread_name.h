/* The name of a threading.Thread. The kernel gets none before Python 3.14, and then only 15 bytes.
 */
#ifndef WICK_HOST_PYTHON_SIGNAL_THREAD_NAME_H
#define WICK_HOST_PYTHON_SIGNAL_THREAD_NAME_H

#include "host/signal/runtime.h"

/* The Thread whose first frame this is, or 0. It may fault. */
uint64_t thread_object_of(uint64_t outermost_frame);

/* See struct runtime. */
bool find_python_thread_name(uint64_t thread_object, const char *cut_name,
                             char name[WHOLE_THREAD_NAME_BYTES]);

#endif
