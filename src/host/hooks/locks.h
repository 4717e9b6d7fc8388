/* Wraps the C library's mutexes and read-write locks. */
#ifndef WICK_HOST_HOOKS_LOCKS_H
#define WICK_HOST_HOOKS_LOCKS_H

/* In the calls of the module that holds the address, or with NULL of all. */
void locks_hook(const void *module);

#endif
