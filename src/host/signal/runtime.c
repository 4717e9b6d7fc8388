#include "host/signal/runtime.h"

_Atomic(const struct runtime *) active_runtimes[MAX_RUNTIMES];

enum walk_end runtime_walk_until(struct thread *thread, void *context, uint32_t depth)
{
    enum walk_end end = walk_native_until(&thread->walk, depth);
    const struct runtime *runtime;
    for (int i = 0; i < MAX_RUNTIMES && end != WALK_PAUSED && (runtime = active_runtimes[i]); i++)
        if (runtime->cross)
            end = runtime->cross(thread, &thread->runtimes[i], context, end);
    return end;
}

bool runtime_walk(struct thread *thread, void *context)
{
    struct walk *walk = &thread->walk;
    const struct runtime *runtime;
    walk_mark_start(walk);
    for (int i = 0; i < MAX_RUNTIMES && (runtime = active_runtimes[i]); i++) {
        if (!runtime->claim)
            continue;
        enum runtime_claim claim = runtime->claim(thread, &thread->runtimes[i], context);
        if (claim != CLAIM_NONE)
            return claim == CLAIM_WHOLE;
        walk_rewind(walk);
    }
    enum walk_end end = runtime_walk_until(thread, context, MAX_WALK_STEPS);
    return end == WALK_GENERATED_CODE && !walk->runtime_module ? walk_all(walk) : end == WALK_ROOT;
}

bool runtime_walks_sleeper(const struct thread *thread)
{
    return thread->is_stand_in;
}

size_t runtime_peek(void *to, uint64_t address, size_t size)
{
    return memory_copy(kernel_call(SYS_gettid), to, address, size);
}
