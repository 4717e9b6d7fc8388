/* Tells the worker when to read this process's resident memory. */
#ifndef WICK_HOST_HOOKS_RESIDENT_H
#define WICK_HOST_HOOKS_RESIDENT_H

#include "wire/records.h"

/* flags are an enum measure_flag. With MEASURE_NOW this waits for the reading. */
void resident_measure(uint16_t flags);

#endif
