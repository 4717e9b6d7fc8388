#include "dump/running_thread.h"

#include "collect/sources/perf/perf_plan.h"
#include "ptrace/visit.h"
#include "util/clock.h"
#include "util/proc.h"
#include "util/thread_call.h"
#include "wire/reader.h"

#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RING_BYTES = 64 << 10, LOOK_EVERY_MS = 2 };

static int open_event(pid_t tid)
{
    struct perf_plan plan;
    struct error ignored;
    struct sampling_options options = {.interval_ns = 100 * NS_PER_US};
    if (perf_plan_init(&plan, &options, &ignored) < 0)
        return -1;
    plan.sampler.inherit = 0;
    plan.sampler.disabled = plan.sampler.wakeup_events = 1;
    plan.sampler.sample_stack_user = MAX_READER_STACK_BYTES;
    return perf_open(&plan.sampler, tid, -1);
}

struct running_thread running_thread_open(pid_t pid, pid_t tid)
{
    struct running_thread thread = {pid, tid, open_event(tid), NULL};
    void *ring = thread.fd < 0 ? MAP_FAILED
                               : mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE,
                                      MAP_SHARED, thread.fd, 0);
    if (ring != MAP_FAILED) {
        thread.ring = ring;
        ioctl(thread.fd, PERF_EVENT_IOC_REFRESH, 1); /* which turns it off after one sample */
    }
    return thread;
}

void running_thread_close(struct running_thread *thread)
{
    if (thread->ring)
        munmap(thread->ring, getpagesize() + RING_BYTES);
    if (thread->fd >= 0)
        close(thread->fd);
    *thread = (struct running_thread){thread->pid, thread->tid, -1, NULL};
}

static bool catch_by_perf(struct running_thread *thread, int64_t deadline_ns,
                          struct perf_sample *sample)
{
    static uint64_t raw[RING_BYTES / sizeof(uint64_t)];
    struct thread_call call;
    uint64_t size;
    while (!(size = __atomic_load_n(&thread->ring->data_head, __ATOMIC_ACQUIRE))) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline_ns ||
            thread_call_read(thread->pid, thread->tid, &call) != THREAD_NOT_ASLEEP)
            return false;
        struct pollfd event = {thread->fd, POLLIN, 0};
        if (poll(&event, 1, LOOK_EVERY_MS) > 0 && !thread->ring->data_head) /* it has ended */
            return false;
    }
    memcpy(raw, (char *)thread->ring + thread->ring->data_offset, MIN(size, sizeof raw));
    struct perf_record record;
    bool is_parsed = perf_record_parse(&record, (const void *)raw) &&
                     record.type == PERF_RECORD_SAMPLE && record.sample.registers.known;
    if (is_parsed)
        *sample = record.sample;
    return is_parsed;
}

/* The visit leaves alone a thread that has gone to sleep meanwhile, if it could tell. */
static bool catch_by_stop(const struct running_thread *thread, struct perf_sample *sample)
{
    static uint8_t stack[MAX_READER_STACK_BYTES];
    struct error ignored;
    struct thread_call call;
    struct visit visit = {tracee_describe(thread->pid), .cause = WOKEN_BY_TRACING};
    visit.tracee.tid = thread->tid;
    if (thread_call_read(thread->pid, thread->tid, &call) != THREAD_NOT_ASLEEP ||
        visit_begin(&visit, STOP_FINDS_IT_RUNNING, &ignored) != VISIT_BEGUN)
        return false;
    *sample = (struct perf_sample){.stack = stack};
    cpu_unwind_registers(&visit.state, &sample->registers);
    sample->stack_size =
        proc_read_memory(thread->tid, sample->registers.value[REGISTER_SP], stack, sizeof stack);
    visit_end(&visit);
    return true;
}

struct catch_job {
    const struct running_thread *thread;
    struct perf_sample *sample;
    bool is_caught;
};

static int run_catch_job(void *data)
{
    struct catch_job *job = data;
    setsid();
    job->is_caught = catch_by_stop(job->thread, job->sample);
    return 0;
}

/* A process that shares this memory makes the visit, and finishes it even if wick is killed. Under
 * Yama it could not trace wick's own descendants, which a dump is taken of only to end them. */
static bool catch_by_stop_apart(const struct running_thread *thread, struct perf_sample *sample)
{
    static _Alignas(16) char stack[256 << 10];
    struct catch_job job = {thread, sample, false};
    if (proc_is_own_descendant(thread->pid))
        return catch_by_stop(thread, sample);
    sigset_t all, own_mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own_mask);
    pid_t pid = clone(run_catch_job, stack + sizeof stack, CLONE_VM | CLONE_VFORK, &job);
    if (pid > 0)
        waitpid(pid, NULL, __WALL);
    else /* as at a limit on processes; with signals blocked, only SIGKILL cuts this short */
        job.is_caught = catch_by_stop(thread, sample);
    pthread_sigmask(SIG_SETMASK, &own_mask, NULL);
    return job.is_caught;
}

bool running_thread_catch(struct running_thread *thread, int64_t deadline_ns,
                          struct perf_sample *sample)
{
    if (thread->fd < 0)
        *thread = running_thread_open(thread->pid, thread->tid);
    bool is_caught = thread->ring ? catch_by_perf(thread, deadline_ns, sample)
                                  : clock_ns(CLOCK_MONOTONIC) < deadline_ns &&
                                        catch_by_stop_apart(thread, sample);
    running_thread_close(thread);
    return is_caught;
}
