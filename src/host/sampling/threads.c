#include "host/sampling/threads.h"

#include "host/hooks/turns.h"
#include "host/process/optional.h"
#include "host/process/signals.h"
#include "host/sampling/earlier_threads.h"
#include "host/sampling/engine.h"
#include "host/sampling/thread_records.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"

#include <limits.h>
#include <pthread.h>
#include <unistd.h>

static pthread_key_t end_key;
static bool has_end_key;

static void end_thread(void *record)
{
    /* Stays to the last round of destructors, so that the host's own are sampled. */
    struct thread *thread = record;
    if (++thread->destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1 &&
        pthread_setspecific(end_key, thread) == 0)
        return;

    turns_end_thread();
    bool had_timer = thread->timer >= 0;
    thread_delete_timer(thread);
    stack_t installed = {0};
    current_thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    thread_send_end(thread, meter_read_at_end(&thread->meter, had_timer));

    /* Until the kernel lets go of the stack, no other thread may have it. */
    if (kernel_call(SYS_sigaltstack, 0, &installed) < 0 ||
        (installed.ss_sp == thread_signal_stack(thread).ss_sp &&
         kernel_call(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}) < 0))
        thread->reports_its_end = false;
    else
        thread_record_release(thread);
}

static void make_end_key(void)
{
    has_end_key = pthread_key_create(&end_key, end_thread) == 0;
}

static void become(struct thread *thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (pthread_once && pthread_key_create)
        pthread_once(&once, make_end_key);
    thread->tid = kernel_call(SYS_gettid);
    thread->reports_its_end = has_end_key && pthread_setspecific(end_key, thread) == 0;

    /* A stack that is there already was installed unseen, perhaps by Go, and must stay. */
    stack_t installed = {0}, ours = thread_signal_stack(thread);
    if (kernel_call(SYS_sigaltstack, 0, &installed) == 0 && installed.ss_size == 0)
        kernel_call(SYS_sigaltstack, &ours);
    current_thread = thread;
    thread->state = THREAD_RUNNING;
}

struct thread *threads_prepare(void *start, void *argument, size_t stack_size)
{
    static _Atomic unsigned next_suspect;
    if (!host_signals.tick || in_borrowed_memory())
        return NULL;
    struct thread *suspect = thread_slots[next_suspect++ % MAX_THREADS];
    if (!suspect)
        next_suspect = 0;
    else if (suspect != current_thread)
        thread_record_release_if_dead(suspect);

    struct thread *thread = thread_record_take();
    if (thread) {
        thread->start = start;
        thread->argument = argument;
        thread->stack_size = stack_size;
    }
    return thread;
}

/* pthread_getattr_np would allocate, and so give the thread a malloc arena. The C library puts a
 * thread's descriptor at the top of its stack. */
static void estimate_stack(struct thread *thread)
{
    uint64_t here = (uintptr_t)__builtin_frame_address(0), top = (uintptr_t)pthread_self();
    size_t slack = getpagesize();
    if (top - here < thread->stack_size && thread->stack_size > slack) {
        thread->stack_low = top - thread->stack_size + slack;
        thread->stack_top = top & ~UINT64_C(7);
    }
}

void threads_begin_new(struct thread *thread)
{
    estimate_stack(thread);
    become(thread);
    if (!host_signals.tick)
        return;
    signals_conceal_mask(false);
    if (channel_enter()) {
        engine_arm(thread, true);
        channel_leave();
    }
}

void threads_begin_unseen(void *start)
{
    /* Its stack's size is not known, so the unwinder reads that through the kernel. */
    bool is_known = current_thread || thread_claim_found();
    struct thread *thread = is_known ? NULL : threads_prepare(start, NULL, 0);
    if (thread)
        threads_begin_new(thread);
}

struct thread *threads_self(void)
{
    if (current_thread)
        return current_thread;
    uint32_t tid = kernel_call(SYS_gettid);
    struct thread *thread = thread_find(tid);
    if (thread && thread->state != THREAD_FOUND) /* a dead thread's, whose id is ours now */
        thread = NULL;
    if (!thread && !(thread = thread_record_take()))
        return NULL;
    if (tid == kernel_call(SYS_getpid))
        find_main_stack(thread);
    become(thread);
    return thread;
}

void threads_arm_all(bool find_others)
{
    threads_self();
    if (find_others)
        find_earlier_threads();
    signals_conceal_mask(false);
    struct thread *thread;
    EACH_THREAD (thread)
        if (thread->state >= THREAD_FOUND)
            engine_arm(thread, false);
    engine_start();
}

void threads_disarm_all(void)
{
    engine_stop();
    struct thread *thread;
    EACH_THREAD (thread) {
        thread_delete_timer(thread);
        thread_record_release_if_dead(thread);
    }
}

void threads_report_own_end(void)
{
    struct thread *thread = current_thread;
    if (thread) {
        uint64_t mask = kernel_change_mask(SIG_BLOCK, signal_bit(host_signals.tick));
        thread_send_end(thread, meter_read_at_end(&thread->meter, thread->timer >= 0));
        /* If it goes on after all, it does so as a new thread. */
        meter_start(&thread->meter, 0, false);
        thread->epoch = 0;
        kernel_change_mask(SIG_SETMASK, mask);
    }
}

void threads_follow_fork(void)
{
    struct thread *thread;
    EACH_THREAD (thread) {
        /* Tested first, so that the child copies no page that it need not. */
        if (thread->state != THREAD_FREE) {
            thread->timer = -1;
            if (thread != current_thread)
                thread_record_release(thread);
        }
    }
    if (current_thread)
        current_thread->tid = kernel_call(SYS_gettid);
}
