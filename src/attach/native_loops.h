/* The injector of native programs with an event loop, whose turns only the library can time. It is
 * not registered, since for any event but stall nothing is loaded into a native program. */
#ifndef WICK_ATTACH_NATIVE_LOOPS_H
#define WICK_ATTACH_NATIVE_LOOPS_H

#include "attach/injector.h"

extern const struct injector native_loop_injector;

#endif
