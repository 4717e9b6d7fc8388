/* The native frames of a Python thread, without the interpreter's own. */
#ifndef WICK_HOST_PYTHON_SIGNAL_NATIVE_FRAMES_H
#define WICK_HOST_PYTHON_SIGNAL_NATIVE_FRAMES_H

#include "host/signal/runtime.h"

enum { MAX_NATIVE_FRAMES = MAX_FRAMES / 2 - WALK_RECENT_FRAMES };

/* A frame's place orders it among Python's, and grows towards the root. It is its stack pointer,
 * or before 3.11 the number of evaluator frames that lie leafward. */
struct native_frames {
    uint32_t count;
    uint32_t evaluator_count;
    uint64_t last_evaluator_place;
    uint32_t interpreter_module;
    bool has_interpreter, starts_in_evaluator;
    bool reached_root;
    bool lacks_callers; /* of the last frame, which is not the interpreter's */
    uint64_t words[MAX_FRAMES / 2], places[MAX_FRAMES / 2]; /* leaf first */
};

/* Walks from the cursor on, and leaves the walk empty. */
void native_frames_collect(struct native_frames *frames, struct thread *thread, void *context);

#endif
