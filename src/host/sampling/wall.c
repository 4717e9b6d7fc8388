#include "host/sampling/wall.h"

#include "common/rate_levels.h"
#include "context.h"
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"
#include "host/signal/proxy.h"
#include "host/signal/runtime.h"
#include "host/signal/sample.h"
#include "wire/thread_activity.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define FLUSH_EVERY_NS (50 * NS_PER_MS)

enum {
    STACK_BYTES = 256 * 1024,
    REST_FACTOR = 10, /* with many threads, a round is followed by this many times as much rest */
};

static struct {
    _Atomic bool running;
    _Atomic uint32_t should_stop; /* a futex */
    _Atomic uint32_t tid;
    int64_t started_ns, interval_ns;
    int tasks_fd; /* in the thread's own table */
    uint64_t robust_list_offset;
    size_t stack_size;
} sampler;

struct memory_range wall_stack;

static bool read_task_file(uint32_t tid, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "%u/%s", tid, name);
    long fd = kernel_call(SYS_openat, sampler.tasks_fd, path, O_RDONLY);
    long length = fd < 0 ? fd : kernel_call(SYS_read, fd, text, size - 1);
    if (fd >= 0)
        kernel_call(SYS_close, fd);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

/* glibc registers a list that lies at a fixed distance from each thread's thread pointer. */
static uint64_t robust_list_of(uint32_t tid)
{
    uint64_t head = 0, size;
    kernel_call(SYS_get_robust_list, tid, &head, &size);
    return head;
}

static bool is_on_disk(const void *tid, int fd)
{
    char path[64];
    struct stat status = {0};
    snprintf(path, sizeof path, "%u/fd/%d", *(const uint32_t *)tid, fd);
    kernel_call(SYS_newfstatat, sampler.tasks_fd, path, &status, 0);
    return S_ISREG(status.st_mode) || S_ISBLK(status.st_mode);
}

/* Returns false if it is running. The file ends with sp and pc, unless it cannot be read. */
static bool find_sleeper(uint32_t tid, struct sleeper *sleeper, enum thread_activity *activity)
{
    char text[256];
    *sleeper = (struct sleeper){0};
    if (!read_task_file(tid, "syscall", text, sizeof text))
        return true;
    char *pc = strrchr(text, ' '), *sp = pc ? memrchr(text, ' ', pc - text) : NULL;
    if (!sp)
        return false;
    *activity = activity_of_call(text, is_on_disk, &tid);
    uint64_t head = robust_list_of(tid);
    *sleeper = (struct sleeper){strtoull(pc, NULL, 16), strtoull(sp, NULL, 16),
                                head ? head - sampler.robust_list_offset : 0};
    return true;
}

/* How long the thread has waited for a CPU in all. */
static int64_t queued_ns(uint32_t tid)
{
    char text[128];
    const char *field =
        read_task_file(tid, "schedstat", text, sizeof text) ? strchr(text, ' ') : NULL;
    return field ? strtoll(field, NULL, 10) : 0;
}

/* With no frames, it repeats the thread's last stack of the kind that the flags name. */
static bool send_idle_time(const struct thread *thread, uint16_t flags, int64_t weight_ns,
                           const uint64_t *frames, uint32_t count)
{
    struct reservation reservation = channel_reserve(
        RECORD_SAMPLE, flags, thread->id, sizeof(struct sample_record) + count * sizeof *frames);
    struct sample_record *record = reservation.bytes;
    if (!record)
        return false;
    *record = (struct sample_record){
        record->header, monotonic_ns() - weight_ns, weight_ns, {0}, count ? 0 : MAX_FRAMES + 1,
        count};
    copy_bytes(record->frames, frames, count * sizeof *frames);
    return ring_commit(reservation);
}

void wall_flush(struct thread *thread)
{
    int64_t unsent_ns = atomic_exchange(&thread->idle.unsent_ns, 0);
    if (unsent_ns && thread->epoch == channel.epoch &&
        !send_idle_time(thread, SAMPLE_ASLEEP, unsent_ns, NULL, 0))
        thread->idle.unsent_ns += unsent_ns;
}

/* A thread that never runs has no tick in which to send these. */
static void send_description(struct thread *thread)
{
    char name[THREAD_NAME_BYTES + 1] = "";
    if (read_task_file(thread->tid, "comm", name, sizeof name)) {
        name[strlen(name) - 1] = '\0';
        sample_send_name(thread, name);
    }
    sample_send_labels(thread);
}

/* The thread has run since it was last seen asleep. Returns how much idle time was placed. */
static int64_t inspect(struct thread *thread, int64_t cpu_ns, int64_t unplaced_ns)
{
    struct idle_meter *idle = &thread->idle;
    struct sleeper sleeper;
    enum thread_activity activity = ACTIVITY_OTHER;
    bool asleep = find_sleeper(thread->tid, &sleeper, &activity);
    wall_flush(thread);

    /* Waiting for a CPU belongs to the code that was running. */
    int64_t placed_ns = MIN(queued_ns(thread->tid) - idle->queued_ns, unplaced_ns);
    if (placed_ns < channel.interval_ns || thread->meter.accounted_ns == 0 ||
        !send_idle_time(thread, SAMPLE_QUEUED, placed_ns, NULL, 0))
        placed_ns = 0;
    idle->queued_ns += placed_ns;
    if (!asleep)
        return placed_ns;

    idle->runtime_generation = runtime_generation;
    uint32_t count = proxy_walk(thread, sleeper);
    if (kernel_clock_ns(thread_clock_id(thread->tid, THREAD_EXACT)) != cpu_ns)
        return placed_ns;
    send_description(thread);
    if (!send_idle_time(thread, SAMPLE_ASLEEP | activity << SAMPLE_STATE_SHIFT,
                        unplaced_ns - placed_ns, proxy.scratch->frames[0], count))
        return placed_ns;
    idle->asleep_at_cpu_ns = cpu_ns;
    return unplaced_ns;
}

static void visit(struct thread *thread)
{
    struct idle_meter *idle = &thread->idle;
    int64_t cpu_ns = kernel_clock_ns(thread_clock_id(thread->tid, THREAD_EXACT));
    int64_t idle_ns = monotonic_ns() - cpu_ns; /* only its changes mean anything */
    if (cpu_ns < 0)
        return;
    if (idle->epoch != channel.epoch || channel.paused) {
        wall_flush(thread);
        /* Its first wait began when it was armed, unless the worker has sampled that part. */
        bool is_new = !channel.paused && thread->armed_at_ns > sampler.started_ns;
        idle->placed_ns = is_new ? thread->armed_at_ns - thread->meter.start_ns : idle_ns;
        idle->queued_ns = queued_ns(thread->tid);
        idle->asleep_at_cpu_ns = -1;
        idle->epoch = channel.epoch;
    }
    int64_t unplaced_ns = idle_ns - idle->placed_ns;
    if (idle->runtime_generation != runtime_generation)
        idle->asleep_at_cpu_ns = -1;
    if (cpu_ns == idle->asleep_at_cpu_ns) {
        idle->placed_ns = idle_ns;
        if (atomic_fetch_add(&idle->unsent_ns, unplaced_ns) + unplaced_ns >= FLUSH_EVERY_NS)
            wall_flush(thread);
    } else if (unplaced_ns >= channel.interval_ns / 2) {
        idle->placed_ns += inspect(thread, cpu_ns, unplaced_ns);
    }
}

static bool visit_all(int64_t cpu_before_ns)
{
    if (!channel_enter())
        return false;
    struct thread *thread;
    EACH_THREAD (thread)
        if (thread->state >= THREAD_FOUND && thread->armed_epoch == channel.epoch &&
            thread->epoch == channel.epoch)
            visit(thread);
    channel_check_attacher(monotonic_ns());
    sampler.interval_ns = rate_interval_ns(channel.interval_ns, channel.ring.control->rate_level);
    if (!channel.guest)
        channel.ring.control->own_cpu_ns = cpu_before_ns;
    channel_leave();
    return true;
}

static void *run(void *unused)
{
    static struct thread scratch;
    scratch.is_stand_in = true;
    sampler.tid = kernel_call(SYS_gettid);
    kernel_call(SYS_prctl, PR_SET_NAME, "wick-wall");
    /* The C library puts a thread's descriptor at the top of its stack. */
    uintptr_t stack_top = (uintptr_t)pthread_self() & -(uintptr_t)getpagesize();
    wall_stack = (struct memory_range){stack_top + getpagesize() - sampler.stack_size, stack_top};
    kernel_call(SYS_munlock, wall_stack.start, wall_stack.end - wall_stack.start);
    /* A table of our own, so that the host's open() still returns the lowest free number. */
    if (kernel_call(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) < 0 || !channel_enter())
        return NULL;
    if (!channel.guest)
        channel.ring.control->walks_sleepers = true;
    channel_leave();
    sampler.tasks_fd = kernel_call(SYS_openat, AT_FDCWD, "/proc/self/task", O_PATH);
    sampler.robust_list_offset = robust_list_of(0) - get_thread_pointer();
    uint64_t top = (uintptr_t)__builtin_frame_address(0);
    proxy = (struct proxy){top - STACK_BYTES / 2, top, &scratch};

    int64_t cpu_ns = 0, rest_ns = channel.interval_ns;
    for (unsigned round = 0;; round++) {
        /* Uneven, so as not to keep step with the host's own timers. */
        rest_ns = rest_ns * (768 + round * 317 % 512) / 1024;
        struct timespec rest = {rest_ns / NS_PER_S, rest_ns % NS_PER_S};
        if (kernel_call(SYS_futex, &sampler.should_stop, FUTEX_WAIT_PRIVATE, 0, &rest) == -EPERM ||
            !visit_all(cpu_ns) || sampler.should_stop)
            break;
        int64_t cost_ns = kernel_clock_ns(thread_clock_id(0, THREAD_EXACT)) - cpu_ns;
        cpu_ns += cost_ns;
        rest_ns = MAX(sampler.interval_ns, cost_ns * REST_FACTOR);
    }
    proxy = (struct proxy){0};
    wall_stack = (struct memory_range){0};
    return NULL;
}

void wall_start(void)
{
    if (!channel.samples_idle_time || !channel.open || !active_runtimes[0] ||
        !kernel_allows(SYS_clone, (const long[6]){CLONE_THREAD}) ||
        atomic_exchange(&sampler.running, true))
        return;
    sampler.should_stop = sampler.tid = 0;
    sampler.started_ns = monotonic_ns();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    /* The host's thread-local storage is carved out of the stack, and fits in the default size. */
    size_t stack_size = 0;
    pthread_attr_getstacksize(&attributes, &stack_size);
    sampler.stack_size = stack_size + STACK_BYTES;
    pthread_attr_setstacksize(&attributes, sampler.stack_size);
    uint64_t mask = kernel_change_mask(SIG_SETMASK,
                                       ~(signal_bit(32) | signal_bit(33))) /* setuid needs those */;
    sampler.running = NEXT(pthread_create)(&(pthread_t){0}, &attributes, run, NULL) == 0;
    kernel_change_mask(SIG_SETMASK, mask);
    pthread_attr_destroy(&attributes);
    signals_reclaim_spare();
}

bool wall_stop(void)
{
    if (!sampler.running || !atomic_exchange(&sampler.running, false))
        return false;
    sampler.should_stop = true;
    if (kernel_call(SYS_futex, &sampler.should_stop, FUTEX_WAKE_PRIVATE, 1) < 0)
        return false;
    /* Not pthread_join, which is not safe in a handler that exits, and returns too soon for a
     * call that needs the process to have one thread. */
    long pid = kernel_call(SYS_getpid);
    for (int patience = 20000; patience > 0; patience--) {
        if (sampler.tid && kernel_call(SYS_tgkill, pid, sampler.tid, 0) < 0)
            break;
        kernel_call(SYS_nanosleep, (&(struct timespec){0, 50 * NS_PER_US}));
    }
    return true;
}

void wall_forget(void)
{
    sampler.running = false;
    wall_stack = (struct memory_range){0};
    proxy = (struct proxy){0};
}
