#include "host/signal/proxy.h"

#include "context.h"
#include "host/signal/fault_guard.h"
#include "host/signal/kernel.h"
#include "host/signal/runtime.h"

struct proxy proxy;

/* Static, so that the registers which nobody sets are zero. */
static ucontext_t context;

struct runtime_walk {
    const struct runtime *runtime;
    bool reached_root;
};

static void walk_runtime(void *data)
{
    struct runtime_walk *walk = data;
    walk->reached_root = walk->runtime->walk(proxy.scratch, &context);
}

/* A runtime finds its current thread through thread-local storage, so we borrow the sleeper's.
 * No handler may run meanwhile, and the guard covers a sleeper that wakes and exits. */
static bool walk_as(uint64_t thread_pointer, const struct runtime *runtime)
{
    struct runtime_walk walk = {runtime, false};
    uint64_t own_pointer = get_thread_pointer();
    uint64_t mask = kernel_change_mask(SIG_SETMASK, ~UINT64_C(0));
    set_thread_pointer(thread_pointer);
    fault_guard_run(proxy.scratch, &context, walk_runtime, &walk);
    set_thread_pointer(own_pointer);
    kernel_change_mask(SIG_SETMASK, mask);
    return walk.reached_root;
}

uint32_t proxy_walk(struct thread *thread, struct sleeper sleeper)
{
    struct thread *scratch = proxy.scratch;
    scratch->tid = thread->tid;
    scratch->stack_low = thread->stack_low;
    scratch->stack_top = thread->stack_top;
    scratch->runtime_thread = thread->runtime_thread;
    scratch->runtime_data = thread->runtime_data;

    struct walk *walk = &scratch->walk;
    context_set_position(&context, sleeper.pc, sleeper.sp);
    walk_begin(walk, &context, scratch->frames[0], thread->tid, 0, thread->stack_top);
    walk->memory.direct_size = 0;
    walk->lacks_frame_pointer = true;

    const struct runtime *runtime = active_runtime;
    bool reached_root = runtime && sleeper.thread_pointer ? walk_as(sleeper.thread_pointer, runtime)
                                                          : walk_all(walk);
    thread->runtime_thread = scratch->runtime_thread;
    return walk_finish(walk, reached_root);
}
