/* Tells a real caller from a wrong guess, for frames whose shape is not certain. */
#include "context.h"
#include "host/jvm/signal/java_walk.h"

enum {
    MAX_LOCALS_BYTES = 1 << 20,
    MAX_SEARCH_BYTES = 4096, /* a stub may have saved every vector register */
};

static bool is_after_call(uint64_t pc)
{
    return pc > CALL_BYTES_BEFORE_RETURN &&
           follows_call((const uint8_t *)(pc - CALL_BYTES_BEFORE_RETURN));
}

/* The tests that cannot fault come first. */
bool is_interpreted_frame(const struct java_walk *walk, struct java_frame frame)
{
    uint64_t fp = frame.fp;
    if (!on_stack(walk, fp + (uint64_t)vm.interpreter.bcp_slot * 8, frame.sp) ||
        !on_stack(walk, fp + 8, frame.sp) || !code_cache_heap(&walk->cache, frame_slot(fp, 1)))
        return false;
    uint64_t sender_sp = sender_sp_of(fp), address = frame_slot(fp, SLOT_METHOD);
    struct method method;
    if (!on_stack(walk, sender_sp, fp) || sender_sp - fp > MAX_LOCALS_BYTES ||
        on_stack(walk, address, 0) || !method_open(address, &method))
        return false;
    return method.bytecode.size == 0 ||
           frame_slot(fp, vm.interpreter.bcp_slot) - method.bytecode.start <= method.bytecode.size;
}

static bool is_entry_frame(const struct java_walk *walk, struct java_frame frame)
{
    return on_stack(walk, frame.fp + (uint64_t)SLOT_CALL_WRAPPER * 8, frame.sp) &&
           on_stack(walk, frame.fp, 0) &&
           on_stack(walk, frame_slot(frame.fp, SLOT_CALL_WRAPPER), frame.fp);
}

static bool can_be_returned_to(const struct blob *blob, uint64_t pc)
{
    /* It may also have been stopped at a safepoint poll, or deoptimized. */
    return is_after_call(pc) || scopes_at(blob, pc).is_exact || is_in_method_stubs(blob, pc);
}

/* Dead return addresses litter the stack, so a compiled caller needs a caller of its own. */
static bool is_generated_caller(const struct java_walk *walk, struct java_frame frame,
                                bool at_handler)
{
    for (int depth = 0; depth < 2; depth++) {
        struct blob blob;
        if (!code_cache_heap(&walk->cache, frame.pc))
            return false;
        if (range_holds(walk->cache.interpreter, frame.pc))
            return is_interpreted_frame(walk, frame);
        if (frame.pc == walk->cache.call_stub_return)
            return is_entry_frame(walk, frame);
        if (frame.pc == walk->cache.return_barrier)
            return true;
        if (!code_cache_find(&walk->cache, frame.pc, &blob) ||
            !((at_handler && depth == 0) || can_be_returned_to(&blob, frame.pc)))
            return false;
        if (blob.kind == BLOB_STUB)
            return true;
        if (!blob.frame_bytes || !on_stack(walk, frame.sp + blob.frame_bytes, frame.sp))
            return false;
        frame = caller_below(frame.sp + blob.frame_bytes);
    }
    return true;
}

static bool is_native_caller(const struct java_walk *walk, uint64_t pc)
{
    uint8_t code[CALL_BYTES_BEFORE_RETURN];
    return !code_cache_heap(&walk->cache, pc) && walk_module(walk->out, pc) &&
           memory_copy(walk->thread->tid, code, pc - sizeof code, sizeof code) == sizeof code &&
           follows_call(code);
}

bool take_guess(struct java_walk *walk, const struct guesses *guesses, bool may_be_native)
{
    for (uint32_t i = 0; i < guesses->count; i++) {
        struct java_frame caller = guesses->callers[i];
        if (on_stack(walk, caller.sp, walk->frame.sp) &&
            (is_generated_caller(walk, caller, guesses->at_handler && i == 0) ||
             (may_be_native && is_native_caller(walk, caller.pc)))) {
            walk->frame = caller;
            return true;
        }
    }
    return false;
}

bool search_for_call_of(struct java_walk *walk, const struct blob *stub)
{
    enum { MAX_PUSHED_BYTES = 128 };
    struct java_frame frame = walk->frame;
    for (uint64_t sp = frame.sp + 8; sp <= frame.sp + MAX_PUSHED_BYTES && on_stack(walk, sp, 0);
         sp += 8) {
        struct java_frame kept = {frame_slot(sp, -1), sp, frame.fp};
        if (!code_cache_heap(&walk->cache, kept.pc - CALL_BYTES_BEFORE_RETURN) ||
            direct_call_target(kept.pc) != stub->code)
            continue;
        kept.sp += argument_bytes_popped(kept.pc);
        if (frame.fp == sp - 16)
            kept.fp = frame_slot(sp, -2);
        return take_guess(walk, &ONE_GUESS(kept), false);
    }
    return false;
}

bool search_for_caller(struct java_walk *walk, uint64_t from)
{
    for (uint64_t sp = from + 8; sp < from + MAX_SEARCH_BYTES && on_stack(walk, sp, from);
         sp += 8) {
        struct java_frame saved = caller_below(sp), kept = {saved.pc, sp, walk->frame.fp};
        if (take_guess(walk, &(struct guesses){.count = 2, .callers = {saved, kept}}, false))
            return true;
    }
    return false;
}
