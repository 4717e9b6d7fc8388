/* Wraps the C library's mutexes and read-write locks. */
#ifndef WICK_HOST_HOOKS_LOCKS_H
#define WICK_HOST_HOOKS_LOCKS_H

void locks_hook(void);

#endif
