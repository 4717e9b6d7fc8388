#include "host/signal/thread.h"

#include "common/macros.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"

SIGNAL_SAFE_TLS struct thread *current_thread;
_Atomic uint32_t thread_renamings;
_Atomic(struct thread *) thread_slots[MAX_THREADS] LARGE_VARIABLE;

struct thread *thread_find(uint32_t tid)
{
    struct thread *thread;
    EACH_THREAD (thread)
        if (thread->state >= THREAD_FOUND && thread->tid == tid)
            return thread;
    return NULL;
}

struct thread *thread_claim_found(void)
{
    struct thread *thread = thread_find(kernel_call(SYS_gettid));
    if (!thread || !atomic_compare_exchange_strong(
                       &thread->state, &(enum thread_state){THREAD_FOUND}, THREAD_RUNNING))
        return NULL;
    return current_thread = thread;
}

bool thread_announce(struct thread *thread)
{
    if (thread->epoch == channel.epoch)
        return true;
    thread->id = channel_new_id(ID_THREAD);
    thread->labels_version = thread->previous_count = 0;
    thread->name[0] = '\0';
    thread->has_runtime_name = false;

    struct thread_start_record record = {
        {.type = RECORD_THREAD_START,
         .flags = (channel.guest ? THREAD_IN_GUEST : 0) |
                  (thread->blocks_borrowed ? THREAD_WITHOUT_PERF : 0),
         .id = thread->id},
        channel.pid,
        thread->tid,
        (uintptr_t)thread->start % 4096, /* the part that is the same in every process */
        (uintptr_t)&thread->labels,
    };
    if (!channel_send(&record.header, sizeof record, NULL))
        return false;
    thread->epoch = channel.epoch;
    return true;
}

void thread_delete_timer(struct thread *thread)
{
    int timer = atomic_exchange(&thread->timer, -1);
    if (timer >= 0)
        kernel_call(SYS_timer_delete, timer);
}
