#ifndef WICK_HOST_PYTHON_SIGNAL_STACK_H
#define WICK_HOST_PYTHON_SIGNAL_STACK_H

#include "host/signal/runtime.h"

extern struct runtime python_runtime;

#endif
