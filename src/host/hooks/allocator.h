/* Wraps the malloc family, in whatever library the process has it. */
#ifndef WICK_HOST_HOOKS_ALLOCATOR_H
#define WICK_HOST_HOOKS_ALLOCATOR_H

/* In the calls of the module that holds the address, or with NULL of all. */
void allocator_hook(const void *module);

#endif
