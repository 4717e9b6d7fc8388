/* Finds the process's allocators, and wraps each at its own exports. */
#ifndef WICK_HOST_HOOKS_ALLOCATOR_H
#define WICK_HOST_HOOKS_ALLOCATOR_H

/* Looks at the module that holds the address, or with NULL at all. */
void allocator_hook(const void *module);

#endif
