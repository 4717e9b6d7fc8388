#ifndef WICK_HOST_PYTHON_LAYOUTS_H
#define WICK_HOST_PYTHON_LAYOUTS_H

#include "host/python/signal/layout.h"

#define KNOWN_PYTHON_VERSIONS "3.9 to 3.15"

/* Fills in the offsets, given python.runtime. Fails for a version that it does not know. */
bool python_learn_layout(int major, int minor);

#endif
