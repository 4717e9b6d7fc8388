/* Keeps the worker alive while libraries read files that are corrupt, or truncated under them. */
#ifndef WICK_SYMBOLIZE_GUARD_H
#define WICK_SYMBOLIZE_GUARD_H

#include <stdbool.h>
#include <stdint.h>

/* Work is given up after once to twice this much CPU time. Set it before a thread's first run. */
extern int64_t guard_patience_ns;

/* Returns false if the work met a fault, aborted, overflowed its stack or did not end. A page cut
 * from a mapped file then reads as zeros; otherwise the work was abandoned where it stood. Calls
 * may nest. */
bool guard_run(void (*work)(void *), void *argument);

#endif
