/* Python keeps small objects in pools of its own, which malloc never sees. */
#ifndef WICK_HOST_PYTHON_OBJECTS_H
#define WICK_HOST_PYTHON_OBJECTS_H

/* Wraps its allocators, as tracemalloc does, if the recording samples the heap. */
void python_hook_objects(void);

#endif
