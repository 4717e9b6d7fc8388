/* Finds where the native frames of the running Ruby method end and the interpreter's begin. A
 * packaged Ruby has no symbols, so the places are learned from samples. All of this may fault. */
#ifndef WICK_HOST_RUBY_SIGNAL_NATIVE_PART_H
#define WICK_HOST_RUBY_SIGNAL_NATIVE_PART_H

#include "host/ruby/signal/vm.h"
#include "host/signal/runtime.h"

struct native_part {
    uint32_t count; /* of the walk's first frames */
    /* They end where the VM called a C method. If the innermost Ruby frame is a block, it has been
     * pushed but is not running. */
    bool in_c_method;
};

/* As walk_native, but stops soon after the interpreter: the rest would not be shown. */
enum walk_end walk_to_interpreter(struct thread *thread, void *context);

uint32_t ruby_module_id(struct walk *walk);

/* The walk has pushed native frames alone; frames are Ruby's, leaf first, and at least one. */
struct native_part native_part_find(struct walk *walk, const VALUE *frames, uint32_t frame_count);

/* How many of the walk's first frames lie outside the module of Ruby itself. */
uint32_t count_frames_outside_ruby(struct walk *walk);

bool word_is_in_function(struct walk *walk, uint64_t word, uint64_t function);

#endif
