#ifndef WICK_HOST_NODE_LAYOUT_H
#define WICK_HOST_NODE_LAYOUT_H

#include <stdbool.h>

#define V8_MAJOR_VERSION "_ZN2v88internal7Version6major_E"
#define V8_MINOR_VERSION "_ZN2v88internal7Version6minor_E"

/* Fills in signal/heap.h, in a process that has V8_MAJOR_VERSION. Fails for a build that it does
 * not know. */
bool v8_learn_layout(void);

#endif
