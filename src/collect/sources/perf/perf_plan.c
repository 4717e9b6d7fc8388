#include "collect/sources/perf/perf_plan.h"

#include "collect/sources/perf/perf_ticks.h"
#include "common/budget.h"
#include "common/events.h"
#include "common/macros.h"
#include "perf_registers.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NEEDS_KERNEL_ACCESS "run wick as root, or set kernel.perf_event_paranoid to 1 or less"

/* A record's size has 16 bits, and the kernel's frames need room too. */
enum { MIN_COPY_BYTES = 8 << 10, MAX_COPY_BYTES = 60 << 10 };

int perf_open(const struct perf_event_attr *event, pid_t tid, int cpu)
{
    return syscall(SYS_perf_event_open, event, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Returns 0 or errno. */
static int try_on_self(struct perf_event_attr event)
{
    event.disabled = 1;
    int fd = perf_open(&event, 0, -1);
    return fd < 0 ? errno : close(fd);
}

static int choose_modes(struct perf_event_attr *event, const struct sampling_options *options,
                        struct error *error)
{
    const struct counted_event *counted = event_counted(options->events.ticked);
    int error_number = try_on_self(*event);
    if (error_number == EACCES || error_number == EPERM) {
        event->exclude_kernel = event->exclude_callchain_kernel = 1;
        error_number = try_on_self(*event);
    }
    if (counted && (error_number == ENOENT || error_number == EOPNOTSUPP ||
                    error_number == ENODEV || error_number == EINVAL))
        return fail(error, "this machine cannot sample %s%s", event_name(options->events.ticked),
                    counted->type == PERF_TYPE_HARDWARE
                        ? ": its CPU lacks the counter, or it is a virtual machine that hides it"
                        : "");
    if (error_number)
        return perf_ticks_explain(error_number, error);
    if (event->exclude_kernel && options->kernel)
        return fail(error, "for kernel frames, " NEEDS_KERNEL_ACCESS);
    if (event->exclude_kernel && counted && counted->happens_in_kernel)
        return fail(error, "%s happen in the kernel: " NEEDS_KERNEL_ACCESS,
                    event_name(options->events.ticked));
    return 0;
}

int perf_plan_init(struct perf_plan *plan, const struct sampling_options *options,
                   struct error *error)
{
    const struct counted_event *counted = event_counted(options->events.ticked);
    struct perf_event_attr sampler = {
        .size = sizeof sampler,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .inherit = 1,
        .exclude_hv = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    *plan = (struct perf_plan){.watcher = sampler, .counts_events = counted};
    struct perf_event_attr *watcher = &plan->watcher;
    watcher->exclude_kernel = 1;
    watcher->task = watcher->comm = watcher->comm_exec = watcher->mmap = watcher->mmap2 = 1;

    sampler.type = counted ? counted->type : PERF_TYPE_SOFTWARE;
    sampler.config = counted ? counted->config : PERF_COUNT_SW_TASK_CLOCK;
    sampler.sample_period = counted ? options->period ?: counted->default_period
                                    : rate_perf_period_ns(options_first_interval_ns(options), 0);
    sampler.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN;
    sampler.exclude_callchain_kernel = !options->kernel;
    sampler.sample_regs_user = PERF_REGISTER_MASK;
    sampler.sample_stack_user = MIN_COPY_BYTES;
    plan->sampler = sampler;
    if (perf_ticks_check_seccomp(error) < 0)
        return -1;
    return choose_modes(&plan->sampler, options, error);
}

void perf_plan_fit(struct perf_plan *plan, size_t ring_bytes)
{
    /* Each sample takes this room, however little of the stack is in use. Events come in bursts. */
    bool is_frequent = plan->counts_events || plan->sampler.sample_period < NS_PER_MS / 2;
    size_t bytes = ring_bytes / (is_frequent ? 256 : ring_bytes < 512 << 10 ? 16 : 32);
    plan->sampler.sample_stack_user = MIN(MAX(bytes, MIN_COPY_BYTES), MAX_COPY_BYTES);
}

struct perf_event_attr perf_plan_sampler(const struct perf_plan *plan, bool outlives_exec)
{
    struct perf_event_attr sampler = plan->sampler;
    sampler.remove_on_exec = !outlives_exec;
    return sampler;
}
