/* One step from a frame of generated code to its caller, for each kind of such code. */
#include "common/frame_kinds.h"
#include "host/jvm/signal/call_sites.h"
#include "host/jvm/signal/java_walk.h"

static enum java_step outcome(bool stepped, enum java_step step)
{
    return stepped ? step : JAVA_STEP_BROKEN;
}

static bool leave_interpreted(struct java_walk *walk)
{
    uint64_t fp = walk->frame.fp;
    walk->frame = caller_below(fp + 16);
    walk->frame.sp = sender_sp_of(fp);
    return on_stack(walk, walk->frame.sp, fp);
}

static bool step_interpreted(struct java_walk *walk)
{
    return on_stack(walk, walk->frame.fp, walk->frame.sp) &&
           push_interpreted(walk, walk->frame.fp, 0) && leave_interpreted(walk);
}

static bool step_interrupted_interpreter(struct java_walk *walk, const struct registers *registers)
{
    struct guesses guesses = {0};
    struct code_range entry = interpreter_entry_at(&walk->cache, walk->frame.pc);
    guess_from_interpreter_exit(registers, &guesses);
    if (take_guess(walk, &guesses, false))
        return true;
    if (entry.size) {
        guesses.count = 0;
        uint64_t method = guess_from_interpreter_entry(registers, entry.start,
                                                       entry.start + entry.size, &guesses);
        if (guesses.count)
            return (push_method(walk, method, FRAME_INTERPRETED) ||
                    push_stub(walk, "Interpreter")) &&
                   take_guess(walk, &guesses, false);
    }
    if (!is_interpreted_frame(walk, walk->frame)) {
        push_stub(walk, "Interpreter");
        return false;
    }
    return push_interpreted(walk, walk->frame.fp, registers->value[REGISTER_BYTECODE_POINTER]) &&
           leave_interpreted(walk);
}

static struct code_shape shape_of(const struct blob *blob)
{
    int64_t complete = (int64_t)vm_read(blob->address, vm.blob.frame_complete_offset);
    return (struct code_shape){
        .entry = blob->kind == BLOB_STUB ? blob->code
                                         : vm_section(blob->address, &vm.nmethod.verified_entry),
        .frame_complete = complete >= 0 ? blob->code + complete : 0,
        .frame_bytes = blob->frame_bytes,
    };
}

static void guess_whole_frame(const struct java_walk *walk, const struct blob *blob,
                              struct guesses *guesses)
{
    uint64_t sp = walk->frame.sp + blob->frame_bytes;
    if (blob->frame_bytes && on_stack(walk, sp, walk->frame.sp))
        guesses->callers[guesses->count++] = caller_below(sp);
}

/* Slow paths push registers on top of the frame. */
static bool search_beyond_frame(struct java_walk *walk, const struct blob *blob)
{
    return search_for_caller(walk, walk->frame.sp + blob->frame_bytes);
}

static bool step_compiled(struct java_walk *walk, const struct blob *blob, enum java_step arrival)
{
    struct guesses guesses = {0};
    uint32_t depth = walk->out->depth;
    guess_whole_frame(walk, blob, &guesses);
    if (!guesses.count || !push_compiled(walk, blob, walk->frame))
        return false;
    if (arrival == JAVA_STEP_TO_UNSURE)
        return take_guess(walk, &guesses, false) || search_beyond_frame(walk, blob);
    if (!is_in_method_stubs(blob, walk->frame.pc))
        call_site_remember(walk->out, depth, blob, walk->frame.pc);
    walk->frame = guesses.callers[0];
    return true;
}

static bool leave_known_frame(struct java_walk *walk, uint32_t frame_bytes)
{
    if (!on_stack(walk, walk->frame.sp + frame_bytes, 0))
        return false;
    walk->frame = caller_below(walk->frame.sp + frame_bytes);
    return true;
}

static bool step_interrupted_compiled(struct java_walk *walk, const struct blob *blob,
                                      const struct registers *registers)
{
    struct guesses guesses = {0};
    struct code_shape shape = shape_of(blob);
    /* The stubs at a method's end mostly lead to a callee, whose return address is pushed. */
    if (is_in_method_stubs(blob, walk->frame.pc)) {
        guess_from_frameless(registers, &guesses);
        if (take_guess(walk, &guesses, false))
            return true;
        return push_method(walk, vm_read(blob->address, vm.nmethod.method), 0) &&
               search_for_caller(walk, walk->frame.sp + blob->frame_bytes - 8);
    }
    bool pushed = guess_from_compiled(registers, &shape, &guesses)
                      ? push_compiled(walk, blob, walk->frame)
                      : push_method(walk, vm_read(blob->address, vm.nmethod.method), 0);
    return pushed && (take_guess(walk, &guesses, false) || search_beyond_frame(walk, blob));
}

static bool is_thaw_stub(const char *name)
{
    return text_starts_with(name, "Cont thaw") || text_starts_with(name, "cont_");
}

static bool step_stub(struct java_walk *walk, const struct blob *blob,
                      const struct registers *registers)
{
    struct java_frame frame = walk->frame;
    const char *name = stub_name(blob, frame.pc - !registers);
    if (!push_stub(walk, name))
        return false;
    if (is_thaw_stub(name)) { /* the virtual thread's frames are on their way to the stack */
        walk_push(walk->out, WORD_SKIPPED);
        return leave_continuation(walk);
    }

    struct guesses guesses = {0};
    struct code_shape shape = shape_of(blob);
    bool is_adapter = text_starts_with(name, "I2C/C2I") || text_starts_with(name, "MethodHandles");
    if (is_adapter && registers)
        guess_from_adapter(registers, &guesses);
    else if (is_adapter)
        guess_from_adapter_call(frame, &guesses);
    else if (!registers)
        guess_whole_frame(walk, blob, &guesses);
    else if (!blob->frame_bytes && search_for_call_of(walk, blob))
        return true;
    else
        guess_from_compiled(registers, &shape, &guesses);
    if (take_guess(walk, &guesses, false))
        return true;

    /* A stub that sets no frame pointer still has its caller's. */
    bool may_have_fp = on_stack(walk, frame.fp, frame.sp) && on_stack(walk, frame.fp + 24, 0) &&
                       !is_interpreted_frame(walk, frame);
    bool serves_native = !is_adapter && (!blob->frame_bytes || text_starts_with(name, "upcall"));
    if (may_have_fp &&
        take_guess(walk, &ONE_GUESS(guess_from_frame_pointer(frame.fp)), serves_native))
        return true;
    return (serves_native && take_guess(walk, &guesses, true)) || search_for_caller(walk, frame.sp);
}

/* While the VM replaces a compiled frame, the interpreted ones have links but no contents. */
static bool skip_unfilled_frames(struct java_walk *walk, const struct blob *blob)
{
    uint64_t array = walk->vm_thread ? vm_read(walk->vm_thread, vm.thread.vframe_array_head) : 0;
    uint64_t fp = walk->frame.fp;
    if (!array || !on_stack(walk, fp, walk->frame.sp))
        return false;
    const char *name = stub_name(blob, walk->frame.pc);
    if (text_starts_with(name, "DeoptimizationBlob"))
        fp = walk->frame.sp + blob->frame_bytes - 16;
    else if (!text_starts_with(name, "UncommonTrapBlob"))
        return false;
    struct java_frame first = caller_below(fp + 16);
    if (!range_holds(walk->cache.interpreter, first.pc) || !push_stub(walk, name))
        return false;
    walk_push(walk->out, WORD_SKIPPED);
    walk->frame = first;
    uint64_t count = vm_read(array, vm.thread.vframe_count);
    while (count > 0 && on_stack(walk, walk->frame.fp, walk->frame.sp) && leave_interpreted(walk))
        count--;
    if (count > 0)
        walk->frame.pc = 0;
    return true;
}

enum java_step step_java(struct java_walk *walk, const struct registers *registers,
                         enum java_step arrival)
{
    uint64_t pc = walk->frame.pc;
    if (range_holds(walk->cache.interpreter, pc))
        return outcome(registers ? step_interrupted_interpreter(walk, registers)
                                 : step_interpreted(walk),
                       JAVA_STEP_TO_CALL);
    if (pc == walk->cache.return_barrier && !registers)
        return outcome(push_frozen_frames(walk) && leave_continuation(walk), JAVA_STEP_TO_CALL);

    uint32_t frame_bytes = arrival == JAVA_STEP_TO_CALL ? call_site_push(walk->out, pc) : 0;
    if (frame_bytes)
        return outcome(leave_known_frame(walk, frame_bytes), JAVA_STEP_TO_CALL);

    struct blob blob;
    if (!code_cache_find(&walk->cache, pc, &blob))
        return JAVA_STEP_BROKEN;
    if (blob.kind != BLOB_STUB)
        return outcome(registers ? step_interrupted_compiled(walk, &blob, registers)
                                 : step_compiled(walk, &blob, arrival),
                       JAVA_STEP_TO_CALL);
    /* Of the stubs that Java code returns to, an unknown return barrier has no call before it. */
    if (!registers && arrival == JAVA_STEP_TO_CALL &&
        !take_guess(walk, &ONE_GUESS(walk->frame), false))
        return JAVA_STEP_BROKEN;
    if (!registers && skip_unfilled_frames(walk, &blob))
        return JAVA_STEP_TO_CALL;
    return outcome(step_stub(walk, &blob, registers), JAVA_STEP_TO_UNSURE);
}
