#include "host/sampling/thread_records.h"

#include "host/sampling/wall.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* So that a program whose threads only grow in number does not search in vain each time. */
static _Atomic int free_count, slot_count;

/* Of each limit that the host needs too, wick takes an eighth at most. */
static bool is_within_share(int resource, uint64_t used)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    kernel_call(SYS_prlimit64, 0, resource, 0, &limit);
    return used <= limit.rlim_cur / 8;
}

bool thread_timer_is_affordable(void)
{
    return is_within_share(RLIMIT_SIGPENDING, MAX(slot_count - free_count - 1, 0));
}

static struct thread *map_record(void)
{
    size_t guard = getpagesize(), size = SIGNAL_STACK_BYTES + sizeof(struct thread);
    if (!is_within_share(RLIMIT_AS, slot_count * (guard + size)))
        return NULL;
    /* In steps: after mlockall it would be filled in at once, and use up the host's limit. */
    long base = kernel_call(SYS_mmap, 0, guard + size, PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (base < 0)
        return NULL;
    kernel_call(SYS_munlock, base, guard + size);
    if (kernel_call(SYS_mprotect, base + guard, size, PROT_READ | PROT_WRITE) < 0) {
        kernel_call(SYS_munmap, base, guard + size);
        return NULL;
    }
    struct thread *thread = (struct thread *)(base + guard + SIGNAL_STACK_BYTES);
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
    struct thread_end_record record = {{.type = RECORD_THREAD_END, .id = thread->id},
                                       channel.paused ? 0 : cpu_ns};
    wall_flush(thread);
    if (thread->epoch == channel.epoch)
        channel_send(&record.header, sizeof record, NULL);
    channel_leave();
}
