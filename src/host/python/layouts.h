#ifndef WICK_HOST_PYTHON_LAYOUTS_H
#define WICK_HOST_PYTHON_LAYOUTS_H

#include "host/python/signal/layout.h"

#define KNOWN_PYTHON_VERSIONS "3.9 to 3.15"

/* As in sys.version, or NULL if the process has no CPython. */
const char *python_version(void);

/* Fills in signal/layout.h. Fails for a version that it does not know. */
bool python_learn(const char *version);

#endif
