/* Walks a thread that runs JavaScript: V8's generated code by its frame pointers, and native code
 * by its CFI, in turn. */
#include "host/node/signal/walk.h"

#include "host/node/signal/awaiters.h"
#include "host/node/signal/frame.h"
#include "host/node/signal/outbox.h"
#include "host/node/signal/worker_name.h"

enum { MAX_FAULTS = 16 };

struct js_walk {
    struct walk *out;
    uint64_t *meta_map;
    enum walk_end end;
    enum { FRAME_NEW, FRAME_FAULTED, FRAME_FAULTED_TWICE, FRAME_PUSHED } stage;
    uint32_t frame_depth; /* before the current frame */
    uint32_t steps;
    bool has_script;

    /* Awaiters take the place of the older frames, which only run the queue of microtasks. */
    enum awaiters awaiters;

    /* Native frames that called JavaScript wait here, until more JavaScript follows. */
    uint32_t native_count;
    uint64_t native[MAX_FRAMES + 1];
};

/* Those of V8 and Node only pass a call on. Those of addons stay. */
static void walk_callers_of_script(struct js_walk *walk)
{
    struct walk *out = walk->out;
    uint64_t *frames = out->frames;
    uint32_t depth = out->depth;
    bool had_gap = out->has_gap;
    out->frames = walk->native;
    out->depth = walk->native_count;
    out->has_gap = true; /* so that none is noted among these */
    walk->end = walk_native(out);
    for (uint32_t i = walk->native_count; i < MIN(out->depth, MAX_FRAMES / 2); i++)
        if (!walk_word_is_beside(out, walk->native[i], walk_generating_module))
            walk->native[walk->native_count++] = walk->native[i];
    out->frames = frames;
    out->depth = depth;
    out->has_gap = had_gap;
}

static bool step_to_caller(struct walk *walk)
{
    const struct registers *registers = &walk->cursor.registers;
    uint64_t fp = registers->value[REGISTER_FP], caller_fp, address;
    if (!(registers->known >> REGISTER_FP & 1) || fp < registers->value[REGISTER_SP] || fp % 8 ||
        !memory_read(&walk->memory, fp, &caller_fp) ||
        !memory_read(&walk->memory, fp + 8, &address) || !address)
        return false;
    walk_move(walk, address, fp + 16, caller_fp);
    return true;
}

static void push_frame(struct js_walk *walk)
{
    struct walk *out = walk->out;
    out->depth = walk->frame_depth;
    if (walk->stage == FRAME_FAULTED_TWICE)
        walk_push(out, WORD_SKIPPED);
    else
        frame_push(out, walk->stage == FRAME_NEW ? WITH_POSITIONS : FUNCTION_ONLY, walk->meta_map);
    bool has_pushed = out->depth > walk->frame_depth;
    walk->has_script |= has_pushed;
    /* The closure that resumes a function has no name. Its frame pushes that function only when a
     * prologue or an epilogue was interrupted. */
    if (walk->stage == FRAME_NEW && walk->has_script &&
        (!has_pushed || !out->cursor.pc_is_return_address))
        walk->awaiters = awaiters_push(out, frame_function(out));
    walk->stage = FRAME_PUSHED;
}

static void push_waiting_frames(struct js_walk *walk)
{
    for (uint32_t i = 0; i < walk->native_count; i++)
        walk_push(walk->out, walk->native[i]);
    walk->native_count = 0;
}

static void walk_guarded(void *argument)
{
    struct js_walk *walk = argument;
    while (walk->end == WALK_GENERATED_CODE) {
        if (!walk->awaiters)
            push_frame(walk);
        if (++walk->steps > MAX_WALK_STEPS || !step_to_caller(walk->out))
            walk->end = WALK_BROKEN;
        else if (walk->has_script)
            walk_callers_of_script(walk);
        else
            walk->end = walk_native(walk->out);
        if (walk->end == WALK_GENERATED_CODE && !walk->awaiters)
            push_waiting_frames(walk);
        walk->frame_depth = walk->out->depth;
        walk->stage = FRAME_NEW;
    }
}

/* What lies below the oldest JavaScript frame is the event loop, and is left out. */
static enum walk_end cross_v8(struct thread *thread, struct runtime_state *state, void *context,
                              enum walk_end end)
{
    outbox_send_some();
    if (!state->thread && !thread->name[0])
        state->thread = worker_name_locate_at_start(thread);
    if (end != WALK_GENERATED_CODE)
        return end;
    struct js_walk walk; /* too large to clear */
    struct walk *out = walk.out = &thread->walk;
    uint64_t *frames = out->frames;
    walk.meta_map = &state->data;
    walk.end = end;
    walk.stage = FRAME_NEW;
    walk.frame_depth = out->depth;
    walk.steps = walk.native_count = 0;
    walk.has_script = false;
    walk.awaiters = AWAITERS_NONE;
    for (int faults = 0; !fault_guard_run(thread, context, walk_guarded, &walk); faults++) {
        if (walk.stage >= FRAME_FAULTED_TWICE || faults == MAX_FAULTS) {
            out->frames = frames;
            out->depth = walk.frame_depth;
            walk.end = WALK_BROKEN;
            break;
        }
        walk.stage++;
    }
    out->runtime_module = NO_MODULE;
    /* As while V8 replaces optimized frames. */
    out->is_unsettled = walk.end != WALK_ROOT && !walk.has_script;
    if (walk.end == WALK_ROOT && !state->thread)
        state->thread = worker_name_locate(out->cursor.registers.value[REGISTER_SP]);
    if (!walk.awaiters)
        return walk.end;
    return walk.awaiters == AWAITERS_PUSHED ? WALK_ROOT : WALK_BROKEN;
}

struct runtime v8_runtime = {
    .cross = cross_v8, .find_thread_name = worker_name_read, .names_threads = true};
