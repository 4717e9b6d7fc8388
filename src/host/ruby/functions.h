#ifndef WICK_HOST_RUBY_FUNCTIONS_H
#define WICK_HOST_RUBY_FUNCTIONS_H

#include "host/ruby/signal/vm.h"

/* Fills in the functions of signal/vm.h. Fails if one is missing. */
bool ruby_find_functions(void);

#endif
