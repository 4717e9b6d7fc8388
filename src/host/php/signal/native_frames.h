/* The native frames that lie leafward of a thread's innermost PHP frame. */
#ifndef WICK_HOST_PHP_SIGNAL_NATIVE_FRAMES_H
#define WICK_HOST_PHP_SIGNAL_NATIVE_FRAMES_H

#include "host/signal/runtime.h"

enum native_end {
    NATIVE_IN_EVALUATOR,
    NATIVE_IN_GENERATED_CODE, /* of PHP's JIT, or of a regular expression */
    NATIVE_ELSEWHERE,
};

struct native_leaf {
    enum native_end end;
    uint32_t interpreter_module;
    uint32_t steps;    /* how many frames lie before that end */
    uint64_t last_own; /* the address of the last of them, if it is PHP's own, or else 0 */
    bool collects, compiles, frees;
    bool is_outside_php; /* the whole stack was walked, and none of its frames is PHP's own */
};

/* Walks from the cursor on, and leaves in the walk those frames that are not PHP's own. */
struct native_leaf php_walk_native(struct thread *thread, void *context);

/* The instruction that the interpreter has in its registers for this frame, or 0. It may fault. */
uint64_t php_live_instruction(struct walk *walk, const struct native_leaf *leaf, uint64_t frame);

/* A function that returns makes its caller the current frame, and only then frees its variables.
 * Returns the frame of such a function under this caller, or 0. It may fault. */
uint64_t php_returning_frame(struct walk *walk, const struct native_leaf *leaf, uint64_t caller,
                             uint64_t stack_top);

/* Whether the interrupted code holds the frame in a register, as the JIT's code for it does. */
bool php_frame_is_in_registers(const struct walk *walk, uint64_t frame);

#endif
