#include "host/ruby/signal/native_part.h"

#include "host/ruby/signal/layout.h"

enum {
    MAX_CALL_SITES = 64,
    BATCH_FRAMES = 8,
    /* Most instructions call a helper or two. That is the method's own time. */
    MAX_HELPER_FRAMES = 2,
};

/* A place that called the function of a C method. Only the VM's own have called two. */
struct call_site {
    _Atomic uint64_t word, callee;
    _Atomic bool is_of_vm;
};

static _Atomic uint64_t interpreter_first, interpreter_size; /* in frame words */
static struct call_site call_sites[MAX_CALL_SITES];

enum walk_end walk_to_interpreter(struct thread *thread, void *context)
{
    struct walk *walk = &thread->walk;
    uint64_t size = interpreter_size, first = interpreter_first;
    for (;;) {
        uint32_t depth = walk->depth;
        enum walk_end end = runtime_walk_until(thread, context, depth + BATCH_FRAMES);
        if (end != WALK_PAUSED || walk->depth >= MAX_FRAMES / 2)
            return end;
        for (uint32_t i = depth; i < walk->depth; i++)
            if (walk->frames[i] - first < size)
                return end;
    }
}

/* Frames past these may have been overwritten by those of a very deep stack. */
static uint32_t intact_count(const struct walk *walk)
{
    return MIN(walk->depth, MAX_FRAMES / 2);
}

uint32_t ruby_module_id(struct walk *walk)
{
    const struct loaded_module *module = walk_module(walk, (uintptr_t)ruby.rb_profile_frames);
    return module ? module->id : 0;
}

static bool is_in_module(uint64_t word, uint32_t id)
{
    return word_kind(word) == WORD_MODULE && word_module_id(word) == id;
}

bool word_is_in_function(struct walk *walk, uint64_t word, uint64_t function)
{
    const struct loaded_module *module = walk_module(walk, function);
    struct unwind_entry entry;
    return module && is_in_module(word, module->id) &&
           eh_frame_find(&module->tables, module->tables.bias + (word & ELF_ADDRESS_MASK),
                         &entry) &&
           entry.start == function;
}

uint32_t count_frames_outside_ruby(struct walk *walk)
{
    uint32_t id = ruby_module_id(walk), count = 0;
    while (count < intact_count(walk) && !is_in_module(walk->frames[count], id))
        count++;
    return count;
}

static void learn_interpreter(struct walk *walk, VALUE frame)
{
    enum { MIN_BYTES = 8 << 10 };
    uint64_t address = first_instruction(frame);
    const struct loaded_module *module = walk_module(walk, (uintptr_t)ruby.rb_profile_frames);
    struct unwind_entry entry;
    if (module && address - module->start < module->size &&
        eh_frame_find(&module->tables, address, &entry) && entry.size >= MIN_BYTES) {
        interpreter_first = word_of_module(module->id, entry.start - module->tables.bias);
        interpreter_size = entry.size;
    }
}

static bool is_call_site_of_vm(uint64_t word)
{
    for (struct call_site *site = call_sites; site < call_sites + MAX_CALL_SITES && site->word;
         site++)
        if (site->word == word)
            return site->is_of_vm;
    return false;
}

static void learn_call_site(uint64_t word, uint64_t callee)
{
    for (struct call_site *site = call_sites; site < call_sites + MAX_CALL_SITES; site++) {
        if (atomic_compare_exchange_strong(&site->word, &(uint64_t){0}, word))
            site->callee = callee;
        if (site->word == word) {
            if (site->callee && site->callee != callee)
                site->is_of_vm = true;
            return;
        }
    }
}

/* For as long as the call site is not known. Fails if the function has made a tail call. */
static void cut_at_function(struct walk *walk, uint64_t function, struct native_part *part)
{
    for (uint32_t count = MIN(part->count, intact_count(walk) - 1); count > 0; count--)
        if (word_is_in_function(walk, walk->frames[count - 1], function)) {
            if (is_in_module(walk->frames[count], ruby_module_id(walk)))
                learn_call_site(walk->frames[count], function);
            *part = (struct native_part){count, true};
            return;
        }
}

struct native_part native_part_find(struct walk *walk, const VALUE *frames, uint32_t frame_count)
{
    for (uint32_t i = 0; i < frame_count && !interpreter_size; i++)
        learn_interpreter(walk, frames[frame_count - 1 - i]);
    uint64_t size = interpreter_size, first = interpreter_first;
    uint64_t function = method_body(frames[0], METHOD_IN_C);

    /* A C method keeps at least one frame, even if that is on its way in or out. */
    struct native_part part = {function && walk->depth, false};
    while (part.count < intact_count(walk) && walk->frames[part.count] - first >= size &&
           !(part.in_c_method = part.count > 0 && is_call_site_of_vm(walk->frames[part.count])))
        part.count++;

    if (function && !part.in_c_method && walk->depth)
        cut_at_function(walk, function, &part);
    if (!function && !part.in_c_method && part.count <= MAX_HELPER_FRAMES &&
        count_frames_outside_ruby(walk) == 0)
        part.count = 0;
    return part;
}
