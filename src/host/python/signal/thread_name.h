/* The name of a threading.Thread. The kernel gets none before Python 3.14, and then only 15 bytes.
 */
#ifndef WICK_HOST_PYTHON_SIGNAL_THREAD_NAME_H
#define WICK_HOST_PYTHON_SIGNAL_THREAD_NAME_H

#include "host/signal/runtime.h"

/* The Thread whose first frame this is, or 0. It may fault. */
uint64_t thread_object_of(uint64_t outermost_frame);

/* The Thread of the calling thread, if threading did not start it but the program has named it, as
 * it may the main one; or 0. It may fault. */
uint64_t renamed_thread_object(uint64_t interpreter);

/* See struct runtime. */
bool find_python_thread_name(uint64_t thread_object, const char *cut_name,
                             char name[WHOLE_THREAD_NAME_BYTES]);

#endif
