/* Walks one stack into frame words. A runtime's agent uses the same pieces for its own walk. */
#ifndef WICK_HOST_UNWIND_WALK_H
#define WICK_HOST_UNWIND_WALK_H

#include "host/signal/unwind/modules.h"
#include "host/signal/unwind/rule_cache.h"
#include "wire/records.h"

enum { MAX_WALK_STEPS = 1 << 20, WALK_MODULES = 8, WALK_RECENT_FRAMES = 32 };

/* The frame that the walk has reached and not yet pushed. */
struct cursor {
    struct registers registers;
    bool pc_is_return_address;
};

struct walk {
    struct cursor cursor;
    uint64_t *frames; /* leaf first; room for MAX_FRAMES + 1 */
    uint64_t stack_top;
    uint32_t depth; /* frames pushed, which may be more than are kept */

    /* Not 0 if a runtime has the stack's older frames: the id of its interpreter's module, or
     * NO_MODULE if they are in generated code. */
    uint32_t runtime_module;

    /* Set by an agent whose runtime is halfway through a call or a return. Unless the last tick was
     * passed over too, this one is, and its weight goes to the next. */
    bool is_unsettled;

    struct {
        struct cursor cursor;
        uint64_t direct_size;
        bool lacks_frame_pointer;
    } start; /* see walk_mark_start */

    /* The first frame without CFI whose module may have .debug_frame, for the worker to resume. */
    bool has_gap;
    bool generated_code_is_gap; /* no agent knows that code, but the worker may */
    uint32_t gap_depth;
    uint64_t gap_word;
    struct cursor gap;

    bool lacks_frame_pointer;    /* so 0 in that register stands for an unknown value */
    bool followed_frame_pointer; /* in the last guess */

    uint64_t recent_sps[WALK_RECENT_FRAMES]; /* see walk_recent_sp */

    uint32_t module_count, modules_epoch;
    struct loaded_module modules[WALK_MODULES]; /* met in this walk, or permanent */
    struct recent_rules recent_rules;
    struct memory memory;
    struct cfi_scratch scratch;
};

enum walk_end {
    WALK_ROOT,
    WALK_BROKEN,
    WALK_GENERATED_CODE, /* the cursor is at code outside every module */
    WALK_PAUSED,         /* it is intact, and the walk can go on */
};

/* An address in a module whose code without CFI a runtime has generated, or 0. */
extern _Atomic uint64_t walk_generating_module;

/* [stack_low, stack_top) is the thread's own stack, or empty if that is not known. */
void walk_begin(struct walk *walk, const void *context, uint64_t *frames, uint32_t tid,
                uint64_t stack_low, uint64_t stack_top);

/* The second goes back to where the first was called, before any frame was pushed. */
void walk_mark_start(struct walk *walk);
void walk_rewind(struct walk *walk);

/* Says that these frames, the last walk's, are likely to come again. */
void walk_expect(struct walk *walk, const uint64_t *frames, uint32_t count);

/* Pushes frames from the cursor on, for as long as they are in modules. */
enum walk_end walk_native(struct walk *walk);

/* As walk_native, but returns WALK_PAUSED once the walk is this deep. */
enum walk_end walk_native_until(struct walk *walk, uint32_t depth);

/* Pushes the cursor's frame as a bare address, and guesses its caller. */
bool walk_generated(struct walk *walk);

/* Alternates walk_native and walk_generated until the walk ends. Returns whether it reached the
 * root. */
bool walk_all(struct walk *walk);

/* Moves the cursor to its caller, and recovers every register that the CFI has. It pushes nothing,
 * and costs many times what a step of walk_native does. */
bool walk_step_with_registers(struct walk *walk);

/* Moves the cursor to a caller of which only these registers are known. */
void walk_move(struct walk *walk, uint64_t return_address, uint64_t sp, uint64_t fp);

/* Puts the frames in order, marks what is missing, and returns how many there are. */
uint32_t walk_finish(struct walk *walk, bool reached_root);

/* Past MAX_FRAMES, the root-side half of the array becomes a circular buffer. */
static inline void walk_push(struct walk *walk, uint64_t word)
{
    uint32_t depth = walk->depth++;
    walk->recent_sps[depth % WALK_RECENT_FRAMES] = walk->cursor.registers.value[REGISTER_SP];
    walk->frames[depth < MAX_FRAMES ? depth : MAX_FRAMES / 2 + depth % (MAX_FRAMES / 2)] = word;
}

/* The stack pointer of one of the last WALK_RECENT_FRAMES native frames. */
static inline uint64_t walk_recent_sp(const struct walk *walk, uint32_t depth)
{
    return walk->recent_sps[depth % WALK_RECENT_FRAMES];
}

/* Whether a frame is of the module that holds this address, which may be 0. */
bool walk_word_is_beside(struct walk *walk, uint64_t word, uint64_t address);

/* For guess.c: */

/* NULL for generated code. The result lasts until the next call. */
const struct loaded_module *walk_module(struct walk *walk, uint64_t address);

/* Steps without CFI. Returns WALK_GENERATED_CODE if it moved the cursor. */
enum walk_end walk_guess(struct walk *walk, bool in_module);

/* For a frame that has a frame pointer whose value is not known: looks for it on the stack.
 * cfa_offset is how far above it the frame ends, which in libffi is not the usual 16 bytes. */
bool walk_find_frame_pointer(struct walk *walk, const struct loaded_module *module,
                             uint64_t address, int64_t cfa_offset);

#endif
