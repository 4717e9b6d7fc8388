#include "host/sampling/thread_records.h"

#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* So that a program whose threads only grow in number does not search in vain each time. */
static _Atomic int free_count, slot_count;

bool thread_timer_is_affordable(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    kernel_call(SYS_prlimit64, 0, RLIMIT_SIGPENDING, 0, &limit);
    return (rlim_t)MAX(slot_count - free_count - 1, 0) <= limit.rlim_cur / 8;
}

struct memory_range thread_record_range(struct thread *thread)
{
    return (struct memory_range){(uintptr_t)thread_signal_stack(thread).ss_sp - getpagesize(),
                                 (uintptr_t)(thread + 1)};
}

static struct thread *map_record(void)
{
    size_t guard = getpagesize(), size = SIGNAL_STACK_BYTES + sizeof(struct thread);
    bool is_affordable = slot_count * (guard + size) <= own_memory_share();
    char *stack = is_affordable ? own_memory_map(guard, size) : NULL;
    if (!stack)
        return NULL;
    struct thread *thread = (struct thread *)(stack + SIGNAL_STACK_BYTES);
    thread->timer = -1;
    thread->state = THREAD_STARTING;
    return thread;
}

static struct thread *reuse_record(void)
{
    struct thread *thread;
    if (free_count <= 0)
        return NULL;
    EACH_THREAD (thread) {
        if (thread->state == THREAD_FREE &&
            atomic_compare_exchange_strong(&thread->state, &(enum thread_state){THREAD_FREE},
                                           THREAD_STARTING)) {
            free_count--;
            size_t start = offsetof(struct thread, arming_epoch);
            memset((char *)thread + start, 0, offsetof(struct thread, labels.items) - start);
            return thread;
        }
    }
    return NULL;
}

struct thread *thread_record_take(void)
{
    struct thread *thread = reuse_record();
    if (thread)
        return thread;
    /* The first empty slot, so that the table never has a gap. */
    if (slot_count < MAX_THREADS && (thread = map_record())) {
        for (int slot = slot_count; slot < MAX_THREADS; slot++) {
            if (atomic_compare_exchange_strong(&thread_slots[slot], &(struct thread *){NULL},
                                               thread)) {
                slot_count++;
                return thread;
            }
        }
    }
    channel_note(
        "Some threads were not sampled: their signal stacks would take too much memory, or "
        "more than 8192 were alive at once.");
    return NULL;
}

void thread_record_release(struct thread *thread)
{
    thread->state = THREAD_FREE;
    free_count++;
}

void thread_record_release_if_dead(struct thread *thread)
{
    enum thread_state state = thread->state;
    uint32_t tid = thread->tid;
    if (state < THREAD_FOUND || kernel_call(SYS_tgkill, host_signals.pid, tid, 0) != -ESRCH ||
        !atomic_compare_exchange_strong(&thread->state, &state, THREAD_STARTING))
        return;
    if (thread->tid != tid) { /* it was released and taken again meanwhile */
        atomic_compare_exchange_strong(&thread->state, &(enum thread_state){THREAD_STARTING},
                                       state);
        return;
    }
    thread_delete_timer(thread);
    thread_send_end(thread, 0);
    thread_record_release(thread);
}

void thread_send_end(struct thread *thread, int64_t cpu_ns)
{
    if (!channel_enter())
        return;
    struct thread_life_record record = {
        {{.type = RECORD_THREAD_END, .id = thread->id}, channel.paused ? 0 : cpu_ns},
        thread->armed_at_ns,
        channel.samples_idle_time && thread->tid == kernel_call(SYS_gettid) ? monotonic_ns() : 0};
    if (thread->epoch == channel.epoch)
        channel_send(&record.end.header, sizeof record, NULL);
    channel_leave();
}
