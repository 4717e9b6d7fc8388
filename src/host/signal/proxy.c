#include "host/signal/proxy.h"

#include "context.h"
#include "host/signal/fault_guard.h"
#include "host/signal/kernel.h"
#include "host/signal/runtime.h"

struct proxy proxy;

/* Static, so that the registers which nobody sets are zero. */
static ucontext_t context;

static void walk_runtimes(void *reached_root)
{
    *(bool *)reached_root = runtime_walk(proxy.scratch, &context);
}

/* A runtime finds its current thread through thread-local storage, so we borrow the sleeper's.
 * No handler may run meanwhile, and the guard covers a sleeper that wakes and exits. */
static bool walk_as(uint64_t thread_pointer)
{
    bool reached_root = false;
    uint64_t own_pointer = get_thread_pointer();
    uint64_t mask = kernel_change_mask(SIG_SETMASK, ~UINT64_C(0));
    set_thread_pointer(thread_pointer);
    fault_guard_run(proxy.scratch, &context, walk_runtimes, &reached_root);
    set_thread_pointer(own_pointer);
    kernel_change_mask(SIG_SETMASK, mask);
    return reached_root;
}

uint32_t proxy_walk(struct thread *thread, struct sleeper sleeper)
{
    struct thread *scratch = proxy.scratch;
    scratch->tid = thread->tid;
    scratch->stack_low = thread->stack_low;
    scratch->stack_top = thread->stack_top;
    copy_bytes(scratch->runtimes, thread->runtimes, sizeof thread->runtimes);

    struct walk *walk = &scratch->walk;
    context_set_position(&context, sleeper.pc, sleeper.sp);
    walk_begin(walk, &context, scratch->frames[0], thread->tid, 0, thread->stack_top);
    walk->memory.direct_size = 0;
    walk->lacks_frame_pointer = true;

    bool reached_root = sleeper.thread_pointer ? walk_as(sleeper.thread_pointer) : walk_all(walk);
    for (int i = 0; i < MAX_RUNTIMES; i++)
        thread->runtimes[i].thread = scratch->runtimes[i].thread;
    return walk_finish(walk, reached_root);
}
