/* Samples by traced timers where perf events are denied, and keeps the table up to date with them.
 * Where perf events see only user mode, timers add the time in the kernel. */
#include "collect/outside/state.h"
#include "common/macros.h"
#include "util/clock.h"
#include "util/proc.h"

#define MAPPINGS_EVERY_NS (500 * NS_PER_MS)
#define NEW_CODE_EVERY_NS (20 * NS_PER_MS)
#define MIN_KERNEL_NS (20 * NS_PER_MS)

enum { MAX_USER_RATIO = 30 };
enum { SEARCH_COST_RATIO = 200 }; /* so looking for children takes 0.5% of a core at most */

int trace_process(struct outside *outside, struct process *process, struct error *error)
{
    *error = (struct error){""};
    if (process->shuns_tracing)
        return -1;
    if (!process->remote)
        watch_process(outside, process, NULL);
    if (!process->tracer)
        process->tracer =
            tracer_new((pid_t)process->pid, outside->sampling->interval_ns, TRACE_ALL_TIME);
    if (tracer_start(process->tracer, error) < 0)
        return -1;
    process->resume_at_ns = 0;
    begin_sampling(outside, process);
    remote_restart(process->remote, process->program);
    inspect_process(process);
    process->remote->mappings_read_ns = clock_ns(CLOCK_MONOTONIC);
    return 0;
}

/* What perf events would have told. */
static void catch_up(struct process *process, const struct traced_event *event, bool is_current)
{
    struct remote *remote = process->remote;
    int64_t age_ns = event->time_ns - remote->mappings_read_ns;
    bool is_stale = age_ns > MAPPINGS_EVERY_NS;
    if (is_current && (is_stale || (age_ns > NEW_CODE_EVERY_NS &&
                                    !remote_maps(remote, event->registers.value[REGISTER_PC])))) {
        remote_read_mappings(remote);
        remote->mappings_read_ns = clock_ns(CLOCK_MONOTONIC);
    }
    struct remote_thread *thread = remote_thread(remote, event->tid);
    thread->ticks++;
    if (is_current && event->time_ns - thread->named_ns > MAPPINGS_EVERY_NS / 5) {
        char name[THREAD_NAME_BYTES] = "";
        proc_read_name((pid_t)process->pid, event->tid, name, sizeof name);
        if (name[0])
            remote_name_thread(remote, event->tid, name);
        thread->named_ns = event->time_ns;
    }
}

static void send_sample(struct remote *remote, const struct traced_event *event, uint16_t flags)
{
    struct perf_record record = {
        .tid = event->tid,
        .time_ns = event->time_ns,
        .sample = {.registers = event->registers,
                   event->stack,
                   event->stack_size,
                   event->is_32_bit},
    };
    remote_announce(remote, event->tid);
    remote_send_sample(remote, &record, flags, event->weight_ns,
                       flags & SAMPLE_EXACT ? 0 : event->cpu_ns);
}

static void take_event(struct outside *outside, struct process *process,
                       const struct traced_event *event, bool is_current)
{
    if (event->kind == TRACED_THREAD_END) {
        remote_announce(process->remote,
                        event->tid); /* its time goes to those that started alike */
        remote_end_thread(process->remote, event->tid, event->cpu_ns);
    } else if (event->kind == TRACED_LOSS || aggregator_is_behind(outside->table->aggregator)) {
        process->lost_ns += event->weight_ns;
        outside->table->lost_samples++;
    } else if (outside->traces) {
        catch_up(process, event, is_current);
        send_sample(process->remote, event, 0);
    } else if (htab_find(process->remote->threads, &event->tid)) {
        send_sample(process->remote, event, SAMPLE_EXACT);
    }
    free(event->stack);
}

static void take_events(struct outside *outside, struct process *process)
{
    enum tracer_state state = tracer_take(process->tracer, &outside->traced);
    vector_each (event, &outside->traced)
        take_event(outside, process, event, state == TRACER_RUNNING);
    outside->traced.count = 0;
    if (state == TRACER_RUNNING)
        return;

    tracer_stop(process->tracer);
    if (!outside->traces) { /* perf events go on, and tell what has happened */
        process->shuns_tracing |= state == TRACER_REFUSED;
        process->resume_at_ns = process->cpu_ns + NS_PER_MS;
        return;
    }
    remote_end_image(process->remote);
    char name[THREAD_NAME_BYTES] = "";
    if (state == TRACER_SAW_EXEC)
        proc_read_name((pid_t)process->pid, (pid_t)process->pid, name, sizeof name);
    process_begin_program(outside->table, process, PROCESS_UNSAMPLED, name[0] ? name : NULL);
    if (state == TRACER_SAW_EXEC)
        launches_count(&outside->table->launches, process->own_pid, name,
                       process->own_pid != (pid_t)process->pid);
    if (state == TRACER_REFUSED)
        aggregator_add_note(outside->table->aggregator,
                            "%s is [unsampled] from the time that its seccomp filter or ulimit -i "
                            "ruled out timers.",
                            process->program);
    process_read_clock(outside->table, process);
    process->resume_at_ns = state == TRACER_SAW_STOP ? process->cpu_ns + NS_PER_MS : 0;
}

static bool is_traced(const struct process *process)
{
    return process->tracer && process->state == PROCESS_REMOTE && !process->resume_at_ns;
}

void tracing_drain(struct outside *outside)
{
    vector_each (process, &outside->table->rows)
        if (is_traced(*process))
            take_events(outside, *process);
}

void tracing_stop(struct outside *outside, struct process *process)
{
    if (!is_traced(process))
        return;
    tracer_stop(process->tracer);
    take_events(outside, process);
}

/* One that was stopped is traced again once it runs on. */
static void keep_tracing(struct outside *outside, struct process *process)
{
    if (is_traced(process))
        notice_children(outside, process);
    if (process->resume_at_ns && process->cpu_ns > process->resume_at_ns) {
        process->resume_at_ns = 0;
        if (process->state == PROCESS_UNSAMPLED)
            trace_process(outside, process, &(struct error){0});
    }
}

/* Being traced has its costs, so a process is left alone until the kernel's part matters. */
static void trace_kernel_time(struct outside *outside, struct process *process)
{
    pid_t pid = (pid_t)process->pid;
    if (process->state != PROCESS_REMOTE || is_traced(process) || process->shuns_tracing ||
        process->cpu_ns <= process->resume_at_ns)
        return;
    int64_t kernel_ns = proc_kernel_ns(pid);
    if (kernel_ns < MIN_KERNEL_NS || kernel_ns * MAX_USER_RATIO < process->cpu_ns - kernel_ns)
        return;
    struct error error;
    process->tracer =
        process->tracer ?: tracer_new(pid, outside->sampling->interval_ns, TRACE_KERNEL_TIME);
    process->shuns_tracing = tracer_start(process->tracer, &error) < 0;
    process->resume_at_ns = process->shuns_tracing;
    if (!process->shuns_tracing)
        aggregator_add_note(outside->table->aggregator,
                            "From outside, perf shows this user only user mode, so time in the "
                            "kernel was sampled by traced timers.");
    else if (error.message[0] && outside->refusals++ < MAX_NOTED_REFUSALS)
        aggregator_add_note(
            outside->table->aggregator,
            "The time of %s in the kernel is [unsampled]: perf shows this user only "
            "user mode, and %s.",
            process->program, error.message);
}

void tracing_look_around(struct outside *outside, int64_t now_ns)
{
    if (now_ns < outside->next_search_ns)
        return;
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < outside->table->rows.count; i++)
        (outside->traces ? keep_tracing : trace_kernel_time)(outside,
                                                             outside->table->rows.items[i]);
    outside->next_search_ns =
        now_ns + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns) * SEARCH_COST_RATIO;
}
