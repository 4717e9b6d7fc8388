/* A virtual thread that resumes gets only its newest frames back. The rest stay in stack chunks in
 * the Java heap, and a return barrier stands in for them on the stack. */
#include "host/jvm/signal/java_walk.h"

enum { ENTRY_PARENT = 1, ENTRY_CONTINUATION = 2 }; /* words of a ContinuationEntry */

/* The one that belongs to the current frame, or 0. */
static uint64_t find_entry(const struct java_walk *walk)
{
    uint64_t entry = 0, barrier = walk->cache.return_barrier;
    uint32_t offset = barrier && walk->vm_thread ? continuation_entry_offset(barrier) : 0;
    if (offset)
        entry = vm_word(walk->vm_thread + offset);
    /* Continuations nest, and the barrier's frame may overlap its entry by a word of padding. */
    for (uint64_t low = 0; on_stack(walk, entry, low); entry = frame_slot(entry, ENTRY_PARENT)) {
        if (entry + 16 >= walk->frame.sp)
            return entry;
        low = entry + 8;
    }
    return 0;
}

static uint64_t read_reference(uint64_t object, struct vm_field offset)
{
    uint64_t address = object + vm_static(offset);
    return vm_object(vm.oops.compressed ? *(const uint32_t *)address : vm_word(address));
}

static uint64_t read_count(uint64_t object, struct vm_field offset)
{
    return *(const uint32_t *)(object + vm_static(offset));
}

/* In a chunk, what would point into the stack is a number of words from where it is kept, or from
 * the frame pointer. */
static uint64_t relative_slot(uint64_t fp, int slot)
{
    return fp + frame_slot(fp, slot) * sizeof(uint64_t);
}

static bool push_chunk(struct java_walk *walk, uint64_t chunk)
{
    uint64_t start = chunk + vm_static(vm.continuation.stack_at);
    uint64_t bottom = vm.continuation.bottom_at.size
                          ? read_count(chunk, vm.continuation.bottom_at)
                          : read_count(chunk, vm.continuation.size_at) -
                                read_count(chunk, vm.continuation.argument_size_at);
    uint64_t end = start + bottom * 8, sp = start + read_count(chunk, vm.continuation.sp_at) * 8;

    for (uint64_t own_sp = sp; sp + 16 < end;) {
        uint64_t pc = frame_slot(sp, -1), previous_sp = sp;
        struct blob blob;
        if (range_holds(walk->cache.interpreter, pc)) {
            uint64_t fp = relative_slot(sp - 16, 0);
            if (fp < sp || fp >= end || !push_interpreted(walk, fp, 0))
                return false;
            if (relative_slot(fp, SLOT_LOCALS) + 8 >= end)
                return true;
            own_sp = relative_slot(fp, SLOT_SENDER_SP);
            sp = fp + 16;
        } else {
            if (!code_cache_find(&walk->cache, pc, &blob) || blob.kind == BLOB_STUB ||
                !push_compiled(walk, &blob, (struct java_frame){pc, own_sp, 0}))
                return false;
            sp = own_sp += blob.frame_bytes;
        }
        if (sp <= previous_sp || walk->out->depth >= MAX_WALK_STEPS)
            return false;
    }
    return true;
}

bool push_frozen_frames(struct java_walk *walk)
{
    enum { MAX_CHUNKS = 1 << 14 };
    uint64_t entry = find_entry(walk), depth = walk->out->depth;
    if (!entry || !vm.continuation.tail_at.size)
        return false;
    uint64_t chunk = read_reference(frame_slot(entry, ENTRY_CONTINUATION), vm.continuation.tail_at);
    for (int count = 0; chunk; chunk = read_reference(chunk, vm.continuation.parent_at))
        if (++count > MAX_CHUNKS || !push_chunk(walk, chunk))
            return false;
    return walk->out->depth > depth; /* there is no barrier without frames behind it */
}

bool leave_continuation(struct java_walk *walk)
{
    uint64_t entry = find_entry(walk);
    walk->frame = (struct java_frame){vm_static(vm.continuation.entry_pc), entry, 0};
    return entry != 0;
}
