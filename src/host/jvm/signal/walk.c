/* Walks a JVM thread: native frames by their CFI and generated ones by the VM's tables, in turn. */
#include "host/jvm/signal/walk.h"

#include "context.h"
#include "host/jvm/signal/java_walk.h"
#include "host/jvm/signal/thread_name.h"

enum {
    THREAD_START_BYTES = 8192, /* how far below the top of its stack a thread's first frame is */
    MAX_THREAD_START_FRAMES = 64,
};

/* Not pthread_getspecific, which erases a slot that the interrupted code is in the middle of
 * setting. */
static uint64_t read_thread_slot(void)
{
    return vm.thread.has_slot ? vm_word(get_thread_pointer() + vm.thread.slot) : 0;
}

/* A dying thread's slot may point at freed memory, hence the check. */
static void find_vm_thread(struct java_walk *walk)
{
    struct thread *thread = walk->thread;
    uint64_t found = walk->state->thread;
    uint64_t base = found ? vm_read(found, vm.thread.stack_base) : 0;
    uint64_t size = found ? vm_read(found, vm.thread.stack_size) : 0;
    if (base - walk->out->cursor.registers.value[REGISTER_SP] >= size)
        return;
    walk->vm_thread = found;
    walk->anchor = found + vm.thread.anchor.offset;
    if (!thread->stack_top) { /* it was running before wick came */
        thread->stack_low = base - size;
        thread->stack_top = base;
    }
}

static void move_to_native(struct java_walk *walk, struct java_frame frame)
{
    walk->native_sp = frame.sp;
    walk_move(walk->out, frame.pc, frame.sp, frame.fp);
}

/* Of the Java frame that the VM noted on leaving Java code for the latest native frames; or 0. */
static uint64_t anchor_sp(const struct java_walk *walk)
{
    uint64_t sp = walk->anchor ? vm_read(walk->anchor, vm.anchor.sp) : 0;
    return on_stack(walk, sp, walk->native_sp + 1) ? sp : 0;
}

/* Native code without CFI is left by a guess, which may leap over its Java caller. */
static bool has_passed_anchor(const struct java_walk *walk)
{
    uint64_t sp = anchor_sp(walk);
    return sp && sp < walk->out->cursor.registers.value[REGISTER_SP];
}

static bool move_to_anchor(struct java_walk *walk)
{
    uint64_t anchor = walk->anchor, sp = anchor_sp(walk);
    walk->anchor = 0;
    if (!sp)
        return false;
    uint64_t pc = vm_read(anchor, vm.anchor.pc);
    walk->frame =
        (struct java_frame){pc ? pc : frame_slot(sp, -1), sp, vm_read(anchor, vm.anchor.fp)};
    return code_cache_heap(&walk->cache, walk->frame.pc) != NULL;
}

static bool starts_threads(struct java_walk *walk, uint64_t word)
{
    for (size_t i = 0; i < COUNT_OF(vm.thread_starters); i++)
        if (walk_word_is_beside(walk->out, word, vm.thread_starters[i]))
            return true;
    return false;
}

/* Below the oldest Java frame, the way in which the VM or its launcher started the thread is the
 * same in every stack, and is left out. A program that embeds the VM keeps its frames. */
static enum walk_end walk_thread_start(struct java_walk *walk)
{
    struct walk *out = walk->out;
    uint32_t java_depth = out->depth;
    uint64_t entry_frame = walk->frame.fp;
    if (walk->state->data == entry_frame || java_depth + MAX_THREAD_START_FRAMES > MAX_FRAMES)
        return WALK_ROOT;
    if (!walk_all(out))
        return WALK_BROKEN;
    if (out->depth - java_depth > MAX_THREAD_START_FRAMES)
        return WALK_ROOT;
    for (uint32_t depth = java_depth; depth < out->depth; depth++)
        if (!starts_threads(walk, out->frames[depth]))
            return WALK_ROOT;
    out->depth = java_depth;
    walk->state->data = entry_frame; /* so that the next sample need not look */
    return WALK_ROOT;
}

/* Leaves the stub through which native code called Java. */
static enum walk_end leave_java(struct java_walk *walk)
{
    uint64_t fp = walk->frame.fp;
    if (!on_stack(walk, fp, walk->frame.sp) ||
        !on_stack(walk, frame_slot(fp, SLOT_CALL_WRAPPER), fp))
        return WALK_BROKEN;
    walk->anchor = frame_slot(fp, SLOT_CALL_WRAPPER) + vm.anchor.in_call_wrapper.offset;
    move_to_native(walk, caller_below(fp + 16));
    return vm_read(walk->anchor, vm.anchor.sp) ? walk_native(walk->out) : walk_thread_start(walk);
}

/* Goes from walk->frame through generated code, and the native code that called it. */
static enum walk_end walk_java(struct java_walk *walk, const struct registers *registers)
{
    enum java_step step = JAVA_STEP_TO_UNSURE;
    for (uint32_t steps = 0; steps < MAX_WALK_STEPS; steps++, registers = NULL) {
        struct java_frame frame = walk->frame;
        if (frame.pc == walk->cache.call_stub_return)
            return leave_java(walk);
        if (step == JAVA_STEP_TO_UNSURE && !code_cache_heap(&walk->cache, frame.pc)) {
            move_to_native(walk, frame);
            return walk_native(walk->out);
        }
        step = step_java(walk, registers, step);
        if (step == JAVA_STEP_BROKEN) {
            move_to_native(walk, frame);
            break;
        }
    }
    return WALK_BROKEN;
}

/* Native code need not have kept the frame pointer in a way that its CFI tells. */
static void complete_from_anchor(struct java_walk *walk)
{
    uint64_t sp = walk->anchor ? vm_read(walk->anchor, vm.anchor.sp) : 0;
    if (on_stack(walk, sp, walk->frame.sp) &&
        range_holds(walk->cache.interpreter, walk->frame.pc) &&
        on_stack(walk, vm_read(walk->anchor, vm.anchor.fp), sp) &&
        !is_interpreted_frame(walk, walk->frame))
        walk->frame.fp = vm_read(walk->anchor, vm.anchor.fp);
}

static enum walk_end walk_generated_code(struct java_walk *walk)
{
    const struct cursor *cursor = &walk->out->cursor;
    const uint64_t *value = cursor->registers.value;
    if (!code_cache_heap(&walk->cache, value[REGISTER_PC]))
        return walk_generated(walk->out) ? walk_native(walk->out) : WALK_BROKEN;
    walk->frame = (struct java_frame){value[REGISTER_PC], value[REGISTER_SP], value[REGISTER_FP]};
    if (!on_stack(walk, walk->frame.sp, 0))
        return WALK_BROKEN;
    if (!cursor->pc_is_return_address)
        return walk_java(walk, &cursor->registers);
    complete_from_anchor(walk);
    return walk_java(walk, NULL);
}

static void walk_guarded(void *argument)
{
    struct java_walk *walk = argument;
    find_vm_thread(walk);
    code_cache_open(&walk->cache);
    for (uint32_t rounds = 0; rounds < MAX_WALK_STEPS; rounds++) {
        if (walk->end == WALK_GENERATED_CODE && !has_passed_anchor(walk)) {
            walk->end = walk_generated_code(walk);
        } else if (move_to_anchor(walk)) {
            walk_push(walk->out, WORD_SKIPPED);
            walk->end = walk_java(walk, NULL);
        } else {
            break;
        }
    }
}

static enum walk_end cross_java(struct thread *thread, struct runtime_state *state, void *context,
                                enum walk_end end)
{
    struct java_walk walk; /* too large to clear */
    state->thread = read_thread_slot();
    walk.thread = thread;
    walk.state = state;
    walk.out = &thread->walk;
    walk.vm_thread = walk.anchor = 0;
    walk.native_sp = walk.out->start.cursor.registers.value[REGISTER_SP];
    walk.end = end;
    /* The collector's and the compilers' threads are done, without the cost of the guard. */
    if (end == WALK_ROOT &&
        thread->stack_top - walk.out->cursor.registers.value[REGISTER_SP] < THREAD_START_BYTES)
        return WALK_ROOT;
    bool is_intact = fault_guard_run(thread, context, walk_guarded, &walk);
    if (walk.vm_thread || end == WALK_GENERATED_CODE)
        walk.out->runtime_module = NO_MODULE;
    return is_intact && walk.end == WALK_ROOT ? WALK_ROOT : WALK_BROKEN;
}

struct runtime jvm_runtime = {.cross = cross_java, .find_thread_name = find_java_thread_name};
