#ifndef WICK_HOST_PHP_SIGNAL_STACK_H
#define WICK_HOST_PHP_SIGNAL_STACK_H

#include "host/signal/runtime.h"

extern struct runtime php_runtime;

#endif
