/* Merges a thread's Python frames with the native frames of extensions, by their places on the C
 * stack. That needs no names, so it works in a stripped interpreter. */
#include "host/python/signal/stack.h"

#include "host/python/signal/asyncio.h"
#include "host/python/signal/callers.h"
#include "host/python/signal/code.h"
#include "host/python/signal/layout.h"
#include "host/python/signal/native_frames.h"
#include "host/python/signal/thread_name.h"
#include "host/python/signal/thread_state.h"

enum { MAX_INTERPRETERS = 1024, MEMO_FRAMES = 16 };

struct python_vm python;

struct merge {
    struct thread *thread;
    const void *context;
    struct walk *walk;
    struct runtime_state *state;
    uint32_t next_native;
    uint32_t steps;
    uint64_t anchor; /* the place of the last evaluation */
    uint64_t last_frame;
    bool has_python, is_whole;

    /* Within one sample, no code object's address is reused. */
    struct known_frame {
        struct code_position position;
        uint64_t word;
    } known[MEMO_FRAMES];
    struct native_frames native;
};

static void push_native_frames(struct merge *merge, uint64_t anchor)
{
    const struct native_frames *native = &merge->native;
    while (merge->next_native < native->count && native->places[merge->next_native] < anchor) {
        walk_push(merge->walk, native->words[merge->next_native++]);
        if (merge->next_native == native->count && native->lacks_callers)
            walk_push(merge->walk, WORD_SKIPPED);
    }
}

/* _asyncio starts a task's step and wakes it by different functions, which would split the task's
 * callers in two. */
static void skip_task_step(struct merge *merge)
{
    const struct native_frames *native = &merge->native;
    while (merge->next_native + 1 < native->count &&
           walk_word_is_beside(merge->walk, native->words[merge->next_native], asyncio.code))
        merge->next_native++;
}

static bool push_python_frame(struct merge *merge, uint64_t frame)
{
    struct code_position position;
    if (!code_position_of(python_word, frame, &position))
        return false;
    struct known_frame *known = &merge->known[(position.code / 16 + position.offset) % MEMO_FRAMES];
    if (known->position.code != position.code || known->position.offset != position.offset) {
        if (code_is_shim(position.code))
            return true;
        *known = (struct known_frame){position, code_frame_word(position, frame, 0)};
    }
    if (known->word)
        walk_push(merge->walk, known->word);
    merge->has_python |= known->word != 0;
    merge->last_frame = frame;
    return known->word;
}

/* Before 3.11 each frame has a call of the evaluator, but the innermost call may have no frame yet,
 * or any more. */
static bool has_idle_evaluator(const struct merge *merge, uint64_t state)
{
    struct evaluations rest = evaluations_of(state);
    struct evaluation evaluation;
    uint32_t count = 0;
    while (count < merge->native.evaluator_count &&
           evaluations_next(&rest, &evaluation) == EVALUATION_FOUND)
        count++;
    return merge->native.reached_root && count + 1 == merge->native.evaluator_count;
}

static bool push_thread_state(struct merge *merge, uint64_t state)
{
    bool collects = !merge->has_python && merge->native.has_interpreter &&
                    !merge->native.starts_in_evaluator && thread_state_collects(state);
    if (python.minor < 11 && !merge->has_python)
        merge->anchor = has_idle_evaluator(merge, state);

    struct evaluations rest = evaluations_of(state);
    struct evaluation evaluation;
    enum evaluation_step step;
    while ((step = evaluations_next(&rest, &evaluation)) == EVALUATION_FOUND) {
        if ((merge->steps += evaluation.frame_count + 1) > MAX_WALK_STEPS)
            return false;
        if (!evaluation.frame_count)
            continue;
        merge->anchor = python.minor < 11 ? merge->anchor + 1 : evaluation.anchor;
        push_native_frames(merge, merge->anchor);
        if (collects && !merge->has_python) {
            uint32_t id = function_name_of(FUNCTION_GC, "(garbage collection)");
            walk_push(merge->walk, id ? word_of_function(id, 0, 0) : WORD_SKIPPED);
        }
        for (uint64_t frame = evaluation.first_frame; evaluation.frame_count-- > 0;
             frame = python_word(frame, python.at.frame.previous))
            if (!push_python_frame(merge, frame))
                return false;
        /* A task calls its coroutine from C, so that is the first frame of an evaluation. */
        if (merge->has_python &&
            callers_push(merge->thread, merge->context, state, merge->last_frame))
            skip_task_step(merge);
    }
    return step == EVALUATIONS_ENDED;
}

/* The newest interpreter is first, and is the innermost if a thread is in several. */
static void push_interpreters(void *argument)
{
    struct merge *merge = argument;
    uint64_t likely = merge->state->data;
    uint64_t interpreter = python_word(python.runtime, python.at.first_interpreter);
    uint64_t oldest = 0;
    merge->state->data = 0; /* in case it has been unmapped */
    for (int i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        uint64_t state = thread_state_find(interpreter, likely);
        if (state && !push_thread_state(merge, state))
            return;
        merge->state->data = state ?: merge->state->data;
        oldest = interpreter;
        interpreter = python_word(interpreter, python.at.interpreter.next);
    }
    merge->is_whole = true;
    if (merge->has_python)
        merge->state->thread = thread_object_of(merge->last_frame) ?: renamed_thread_object(oldest);
}

static bool starts_threads(struct walk *walk, uint64_t word)
{
    for (size_t i = 0; i < COUNT_OF(python.thread_starters); i++)
        if (walk_word_is_beside(walk, word, python.thread_starters[i]))
            return true;
    return walk_word_is_beside(walk, word, (uintptr_t)starts_threads);
}

/* A program that embeds Python keeps its frames. Behind a greenlet lie those of another. */
static bool has_own_root(struct merge *merge)
{
    const struct native_frames *native = &merge->native;
    if (!native->reached_root || native->last_evaluator_place >= merge->anchor)
        return false;
    for (uint32_t i = merge->next_native; i < native->count; i++)
        if (!starts_threads(merge->walk, native->words[i]))
            return true;
    return false;
}

static enum runtime_claim claim_stack(struct thread *thread, struct runtime_state *state,
                                      void *context)
{
    struct merge merge; /* too large to clear */
    merge.thread = thread;
    merge.context = context;
    merge.walk = &thread->walk;
    merge.state = state;
    merge.next_native = merge.steps = 0;
    merge.has_python = merge.is_whole = false;
    for (int i = 0; i < MEMO_FRAMES; i++)
        merge.known[i].position.code = 0;

    state->thread = 0; /* its memory may soon be another thread's */

    native_frames_collect(&merge.native, thread, context);
    if (merge.native.reached_root && !merge.native.has_interpreter) {
        if (!runtime_walks_sleeper(thread))
            return CLAIM_NONE;
        /* A walk that began without registers may have guessed its way to a false root. */
        merge.native.reached_root = false;
        merge.native.lacks_callers = true;
    }
    fault_guard_run(thread, context, push_interpreters, &merge);
    merge.walk->is_unsettled =
        !merge.is_whole || (!merge.has_python && merge.native.evaluator_count);
    if (!merge.has_python)
        return CLAIM_NONE;
    merge.walk->runtime_module = merge.native.interpreter_module;
    if (merge.is_whole && has_own_root(&merge))
        push_native_frames(&merge, UINT64_MAX);
    return merge.is_whole ? CLAIM_WHOLE : CLAIM_WITHOUT_ROOT;
}

struct runtime python_runtime = {
    .claim = claim_stack, .find_thread_name = find_python_thread_name, .names_threads = true};
