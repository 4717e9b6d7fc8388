#include "host/threads.h"

#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"
#include "host/signals.h"
#include "host/ticks.h"
#include "host/wall.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The kernel keeps other mappings further than this from the main stack. */
#define MAX_MAIN_STACK (UINT64_C(96) << 20)

extern void *__libc_stack_end __attribute__((weak));

static pthread_key_t end_key;
static bool has_end_key;

static struct thread *map_record(void)
{
    size_t guard = getpagesize(), size = SIGNAL_STACK_BYTES + sizeof(struct thread);
    long base = kernel_call(SYS_mmap, 0, guard + size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (base < 0)
        return NULL;
    kernel_call(SYS_mprotect, base, guard, PROT_NONE);
    struct thread *thread = (struct thread *)(base + guard + SIGNAL_STACK_BYTES);
    thread->timer = -1;
    thread->state = THREAD_STARTING;
    return thread;
}

static void send_end(struct thread *thread, int64_t cpu_ns)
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

/* A thread that started unseen also ends unseen. */
static bool take_if_dead(struct thread *thread)
{
    enum thread_state state = thread->state;
    if (state < THREAD_FOUND || thread->reports_its_end ||
        kernel_call(SYS_tgkill, host_signals.pid, thread->tid, 0) != -ESRCH ||
        !atomic_compare_exchange_strong(&thread->state, &state, THREAD_STARTING))
        return false;
    thread_delete_timer(thread);
    send_end(thread, 0);
    return true;
}

static struct thread *take_record(void)
{
    struct thread *thread = NULL, *fresh = NULL;
    for (int slot = 0; slot < MAX_THREADS; slot++) {
        if (!thread_slots[slot] && !fresh && !(fresh = map_record()))
            break;
        thread = NULL;
        if (fresh && atomic_compare_exchange_strong(&thread_slots[slot], &thread, fresh))
            return fresh;
        thread = thread_slots[slot];
        if (!fresh && thread->state == THREAD_FREE &&
            atomic_compare_exchange_strong(&thread->state, &(enum thread_state){THREAD_FREE},
                                           THREAD_STARTING)) {
            size_t start = offsetof(struct thread, accepts_signals);
            memset((char *)thread + start, 0, offsetof(struct thread, labels.items) - start);
            return thread;
        }
    }
    channel_note("Some threads were not sampled: there was no memory for their signal stacks, or "
                 "more than 8192 were alive at once.");
    return NULL;
}

static bool is_last_of_host(const struct thread *ending)
{
    struct thread *thread;
    EACH_THREAD (thread)
        if (thread != ending && thread->state != THREAD_FREE)
            return false;
    return true;
}

static void end_thread(void *record)
{
    /* Stays to the last round of destructors, so that the host's own are sampled. */
    struct thread *thread = record;
    if (++thread->destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1 &&
        pthread_setspecific(end_key, thread) == 0)
        return;

    thread_delete_timer(thread);
    stack_t installed = {0};
    current_thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    send_end(thread, meter_read(&thread->meter));

    /* Until the kernel lets go of the stack, no other thread may have it. */
    if (kernel_call(SYS_sigaltstack, 0, &installed) < 0 ||
        (installed.ss_sp == thread_signal_stack(thread).ss_sp &&
         kernel_call(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}) < 0))
        thread->reports_its_end = false;
    else
        thread->state = THREAD_FREE;

    /* The last thread to end runs the host's exit handlers, and that must not be ours. */
    if (channel.samples_idle_time && is_last_of_host(thread))
        wall_stop();
}

static void make_end_key(void)
{
    has_end_key = pthread_key_create(&end_key, end_thread) == 0;
}

static void become(struct thread *thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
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
    else if (take_if_dead(suspect))
        suspect->state = THREAD_FREE;

    struct thread *thread = take_record();
    if (thread) {
        thread->start = start;
        thread->argument = argument;
        thread->stack_size = stack_size;
        thread->inherits_block =
            thread_view.blocked && host_blocks_tick(kernel_change_mask(SIG_BLOCK, 0));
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
    signals_begin_thread(thread->inherits_block);
    if (channel_enter()) {
        ticks_arm(thread, true);
        channel_leave();
    }
}

static void find_main_stack(struct thread *thread)
{
    struct rlimit limit = {0};
    kernel_call(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
    uint64_t top = &__libc_stack_end ? (uintptr_t)__libc_stack_end : getauxval(AT_RANDOM);
    thread->stack_top = top & ~UINT64_C(7);
    thread->stack_low = top - MIN(limit.rlim_cur, MAX_MAIN_STACK);
}

struct thread *threads_self(void)
{
    if (current_thread)
        return current_thread;
    uint32_t tid = kernel_call(SYS_gettid);
    struct thread *thread = thread_find(tid);
    if (thread && thread->state != THREAD_FOUND) /* a dead thread's, whose id is ours now */
        thread = NULL;
    if (!thread && !(thread = take_record()))
        return NULL;
    if (tid == kernel_call(SYS_getpid))
        find_main_stack(thread);
    become(thread);
    return thread;
}

/* Its ticks would pend, where the host's sigwait or signalfd could find them. */
static bool blocks_tick_in_kernel(uint32_t tid)
{
    char path[64], status[4096];
    snprintf(path, sizeof path, "/proc/self/task/%u/status", tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, status, sizeof status - 1);
    close(fd);
    status[MAX(size, 0)] = '\0';
    const char *field = strstr(status, "\nSigBlk:");
    uint64_t mask = field ? strtoull(field + strlen("\nSigBlk:"), NULL, 16) : 0;
    /* Only the C library blocks its own signal 32, for a moment, as a thread starts or ends. */
    return mask & signal_bit(host_signals.tick) && !(mask & signal_bit(32));
}

/* Such a thread has a record but no id in it yet, and must not be given a second one. */
static void await_starting_threads(void)
{
    struct thread *thread;
    int patience = 10000;
    EACH_THREAD (thread)
        while (thread->state == THREAD_STARTING && patience-- > 0)
            usleep(50);
}

static void find_unseen_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *entry; tasks && (entry = readdir(tasks));) {
        uint32_t tid = strtoul(entry->d_name, NULL, 10);
        if (!tid || thread_find(tid))
            continue;
        await_starting_threads();
        if (thread_find(tid))
            continue;
        if (blocks_tick_in_kernel(tid)) {
            channel_note("Threads that had blocked SIGURG before wick started were not sampled.");
            continue;
        }
        struct thread *thread = take_record();
        if (!thread)
            break;
        thread->tid = tid;
        thread->accepts_signals = true;
        if (tid == host_signals.pid)
            find_main_stack(thread);
        thread->state = THREAD_FOUND;
    }
    if (tasks)
        closedir(tasks);
}

void threads_arm_all(bool find_others)
{
    if (threads_self() && !thread_view.blocked)
        signals_begin_thread(false);
    if (find_others)
        find_unseen_threads();
    struct thread *thread;
    EACH_THREAD (thread)
        if (thread->state >= THREAD_FOUND)
            ticks_arm(thread, false);
    ticks_resume_itimer();
}

void threads_disarm_all(void)
{
    ticks_suspend_itimer();
    struct thread *thread;
    EACH_THREAD (thread) {
        thread_delete_timer(thread);
        if (take_if_dead(thread))
            thread->state = THREAD_FREE;
    }
}

void threads_flush_idle_time(void)
{
    struct thread *thread;
    if (!channel.samples_idle_time || !channel_enter())
        return;
    EACH_THREAD (thread)
        wall_flush(thread);
    channel_leave();
}

void threads_report_own_end(void)
{
    threads_flush_idle_time();
    struct thread *thread = current_thread;
    if (thread) {
        uint64_t mask = kernel_change_mask(SIG_BLOCK, signal_bit(host_signals.tick));
        send_end(thread, meter_read(&thread->meter));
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
                thread->state = THREAD_FREE;
        }
    }
    if (current_thread)
        current_thread->tid = kernel_call(SYS_gettid);
}
