/* The code that stands in for an allocator's functions. A process may have several allocators, and
 * a block must never reach another one than it would alone, so each function gets its own wrapper.
 */
#ifndef WICK_HOST_HOOKS_ALLOCATOR_WRAPPERS_H
#define WICK_HOST_HOOKS_ALLOCATOR_WRAPPERS_H

/* What a function does with its arguments, which are called A, B, C and so on. */
enum allocator_shape {
    /* These may free a block: */
    FREES_A,
    FREES_B,
    RESIZES_A_TO_B,
    RESIZES_A_TO_B_TIMES_C,
    RESIZES_A_TO_B_IN_ARENA, /* which the flags in C may name */
    RESIZES_A_IN_PLACE,      /* and returns its size, which is below B if that failed */
    FIRST_ALLOCATING_SHAPE,
    ALLOCATES_A = FIRST_ALLOCATING_SHAPE,
    ALLOCATES_A_UNAIDED,  /* it calls no other wrapped function, which allows a faster wrapper */
    ALLOCATES_A_IN_ARENA, /* which the flags in B may name */
    ALLOCATES_B,
    ALLOCATES_A_TIMES_B,
    ALLOCATES_C_INTO_A, /* and returns an error number */
    ALLOCATES_TEXT,
    ALLOCATOR_SHAPE_COUNT,
};

/* Returns the same wrapper for the same function, or NULL once there are no more. Not for two
 * threads at once. */
void *allocator_wrapper_for(enum allocator_shape shape, void *function);

#endif
