#include "host/sampling/earlier_threads.h"

#include "host/process/optional.h"
#include "host/process/signals.h"
#include "host/sampling/thread_records.h"
#include "host/signal/host_signal.h"
#include "wire/host_calls.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

/* The kernel keeps other mappings further than this from the main stack. */
#define MAX_MAIN_STACK (UINT64_C(96) << 20)

void find_main_stack(struct thread *thread)
{
    struct rlimit limit = {0};
    kernel_call(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
    uint64_t top = &__libc_stack_end ? (uintptr_t)__libc_stack_end : getauxval(AT_RANDOM);
    thread->stack_top = top & ~UINT64_C(7);
    thread->stack_low = top - MIN(limit.rlim_cur, MAX_MAIN_STACK);
}

/* Only a thread itself can change its mask, so one that blocks ticks needs the spare signal. To
 * block every signal, as helper threads do, says nothing of the other threads. */
static void work_around_mask(struct thread *thread)
{
    char path[64], status[STATUS_BYTES];
    snprintf(path, sizeof path, "/proc/self/task/%u/status", thread->tid);
    const char *field = status_field(path, "SigBlk", status);
    uint64_t mask = field ? strtoull(field, NULL, 16) : 0;
    /* Only the C library blocks its own signal 32, for a moment, as a thread starts or ends. */
    if (!(mask & signal_bit(host_signals.tick)) || mask & signal_bit(32))
        return;
    if (mask_shows_interest(mask) || host_signals.tick == SIGPROF) {
        ticks_step_aside();
    } else {
        signals_claim_spare_too();
        thread->blocks_borrowed = true;
    }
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

void find_earlier_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *entry; tasks && (entry = readdir(tasks));) {
        uint32_t tid = strtoul(entry->d_name, NULL, 10);
        if (!tid || thread_find(tid))
            continue;
        await_starting_threads();
        if (thread_find(tid))
            continue;
        struct thread *thread = thread_record_take();
        if (!thread)
            break;
        thread->tid = tid;
        work_around_mask(thread);
        if (tid == host_signals.pid)
            find_main_stack(thread);
        thread->state = THREAD_FOUND;
    }
    if (tasks)
        closedir(tasks);
}
