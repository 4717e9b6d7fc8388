/* Keeps the worker alive while libraries read files that are corrupt, or truncated under them. */
#ifndef WICK_SYMBOLIZE_GUARD_H
#define WICK_SYMBOLIZE_GUARD_H

#include <stdbool.h>

/* Returns false if the work met a fault. A page cut from a mapped file then reads as zeros, and
 * after any other bad access the work was abandoned where it stood. Calls may nest. */
bool guard_run(void (*work)(void *), void *argument);

#endif
