/* The frames of coroutines and generators, which lie in those objects and not on a stack. */
#ifndef WICK_HOST_PYTHON_SIGNAL_COROUTINE_H
#define WICK_HOST_PYTHON_SIGNAL_COROUTINE_H

#include "host/python/signal/code.h"

enum { MAX_SUSPENDED_FRAMES = 256, INNER_COROUTINES = 3 };

struct suspended_stack {
    uint32_t count;
    bool is_cut;                      /* there was no room for the outer frames */
    uint64_t inner[INNER_COROUTINES]; /* those of the first positions, or 0 past the first task */
    struct code_position positions[MAX_SUSPENDED_FRAMES]; /* leaf first */
};

static inline void suspended_stack_clear(struct suspended_stack *stack)
{
    stack->count = 0;
    stack->is_cut = false;
}

/* The coroutine that a running frame belongs to, or 0. It may fault. */
uint64_t coroutine_of_frame(uint64_t frame);

/* Whether it has no frame of Python's, as Cython's have none. It then also counts as ended. */
bool coroutine_is_compiled(python_word_reader *read, uint64_t coroutine);
bool coroutine_has_ended(python_word_reader *read, uint64_t coroutine);

/* The variables of a suspended coroutine or generator, and then its value stack. A cell gives its
 * content. Any other object has no values. */
uint32_t coroutine_value_count(python_word_reader *read, uint64_t coroutine);
uint64_t coroutine_value(python_word_reader *read, uint64_t coroutine, uint32_t index);

/* Adds a suspended coroutine and all that it awaits, as the callers of the stack. With a context
 * manager, the frames end at the first that holds it. Returns false, and adds nothing, if the
 * coroutine runs, has ended, does not hold that manager, or the stack is full. */
bool coroutine_add_frames(python_word_reader *read, uint64_t coroutine, uint64_t manager,
                          struct suspended_stack *stack);

#endif
