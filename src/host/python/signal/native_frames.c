#include "host/python/signal/native_frames.h"

#include "host/python/signal/layout.h"

enum { MAX_CALL_SITES = 32, BATCH_FRAMES = WALK_RECENT_FRAMES - 1 };

static _Atomic uint64_t evaluator_first, evaluator_size; /* in frame words */

/* The compiler splits the evaluator's rare paths off into a function that has no name. That is
 * known by its caller, which is one that was seen to call the rest. */
static _Atomic uint64_t call_sites[MAX_CALL_SITES];

static bool is_call_site(uint64_t word, bool should_learn)
{
    for (int i = 0; i < MAX_CALL_SITES; i++) {
        uint64_t site = call_sites[i];
        if (!site && should_learn)
            atomic_compare_exchange_strong(&call_sites[i], &site, word);
        if (!site || site == word)
            return site == word;
    }
    return false;
}

static uint32_t find_interpreter(struct walk *walk)
{
    const struct loaded_module *module = walk_module(walk, python.evaluator);
    struct unwind_entry entry;
    if (module && !evaluator_size && eh_frame_find(&module->tables, python.evaluator, &entry)) {
        evaluator_first = word_of_module(module->id, entry.start - module->tables.bias);
        evaluator_size = entry.size;
    }
    return module ? module->id : NO_MODULE;
}

struct collection {
    struct native_frames *frames;
    uint64_t callee;      /* the last frame's word, if it was the interpreter's */
    uint32_t generated;   /* the frames at the end that are in no module */
    bool calls_evaluator; /* the first of those does */
};

static void count_evaluator(struct native_frames *frames, uint64_t place)
{
    frames->evaluator_count++;
    frames->last_evaluator_place = place;
}

/* The interpreter's JIT runs Python's frames, and so does a trampoline of -X perf, which calls the
 * evaluator. Other generated code, such as Numba's, has no other frame to stand for it. */
static void drop_own_generated_code(struct collection *collection)
{
    if (!python.may_run_own_jit && !collection->calls_evaluator)
        collection->generated = 0;
    collection->frames->count -= collection->generated;
}

static void take_frame(struct collection *collection, uint64_t word, uint64_t sp)
{
    struct native_frames *frames = collection->frames;
    bool is_counted = python.minor < 11;
    if (is_counted && collection->callee) {
        bool called_evaluator = collection->callee - evaluator_first < evaluator_size;
        if (is_call_site(word, called_evaluator) && !called_evaluator)
            count_evaluator(frames, frames->evaluator_count);
    }
    uint64_t place = is_counted ? frames->evaluator_count : sp;
    bool is_own =
        word_kind(word) == WORD_MODULE && word_module_id(word) == frames->interpreter_module;
    if (word_kind(word) == WORD_ADDRESS && !collection->generated)
        collection->calls_evaluator = collection->callee - evaluator_first < evaluator_size;
    collection->callee = is_own ? word : 0;
    if (is_own) {
        drop_own_generated_code(collection);
        frames->has_interpreter = true;
        if (word - evaluator_first < evaluator_size)
            count_evaluator(frames, place);
    } else if (frames->count < COUNT_OF(frames->words)) {
        frames->words[frames->count] = word;
        frames->places[frames->count++] = place;
    }
    collection->generated =
        word_kind(word) == WORD_ADDRESS ? MIN(collection->generated + 1, frames->count) : 0;
}

void native_frames_collect(struct native_frames *frames, struct thread *thread, void *context)
{
    struct walk *walk = &thread->walk;
    struct collection collection = {.frames = frames};
    frames->count = frames->evaluator_count = 0;
    frames->last_evaluator_place = 0;
    frames->has_interpreter = false;
    frames->interpreter_module = find_interpreter(walk);
    frames->starts_in_evaluator =
        walk->cursor.registers.value[REGISTER_PC] - python.evaluator < evaluator_size;

    enum walk_end end = WALK_PAUSED;
    for (uint32_t steps = 0;
         end == WALK_PAUSED && frames->count < MAX_NATIVE_FRAMES && steps < MAX_WALK_STEPS;
         steps += BATCH_FRAMES) {
        /* As deep as the frames that are kept, so that a gap in the leaf's has its final index. */
        uint32_t first = walk->depth = frames->count;
        end = runtime_walk_until(thread, context, first + BATCH_FRAMES);
        if (end == WALK_GENERATED_CODE)
            end = walk_generated(walk) ? WALK_PAUSED : WALK_BROKEN;
        for (uint32_t i = first; i < MIN(walk->depth, MAX_FRAMES); i++)
            take_frame(&collection, walk->frames[i], walk_recent_sp(walk, i));
    }
    frames->reached_root = end == WALK_ROOT;
    drop_own_generated_code(&collection);
    frames->lacks_callers = !frames->reached_root && !collection.callee && !collection.generated;
    walk->depth = 0;
}
