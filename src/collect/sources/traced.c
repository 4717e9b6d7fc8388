/* Samples by traced timers where perf events are denied, and keeps the table up to date with them.
 * Beside perf events, timers add the time in the kernel if those see only user mode. They take over
 * a process whose threads are too short for perf, or whose stacks are too deep. */
#include "collect/sources/state.h"
#include "common/macros.h"
#include "trace/tracee.h"
#include "util/clock.h"
#include "util/proc.h"

#define MAPPINGS_EVERY_NS (500 * NS_PER_MS)
#define NEW_CODE_EVERY_NS (20 * NS_PER_MS)
#define MIN_MISSED_NS (20 * NS_PER_MS)

enum { MAX_SEEN_RATIO = 30, COPIES_PER_PROBE = 16 };
enum { SEARCH_COST_RATIO = 200 }; /* so looking for children takes 0.5% of a core at most */

static int check_harmless(const struct outside *outside, pid_t pid, struct error *error)
{
    return outside->sampling->engine == ENGINE_TIMER || tracee_is_safe(pid)
               ? 0
               : fail(error, "on arm64, a signal that a traced program ignores can end its system "
                             "calls early; --engine timer accepts that");
}

int trace_process(struct outside *outside, struct process *process, struct error *error)
{
    *error = (struct error){""};
    if (process->shuns_tracing || check_harmless(outside, (pid_t)process->pid, error) < 0)
        return -1;
    if (!process->remote)
        watch_process(outside, process, NULL);
    if (!process->tracer)
        process->tracer =
            tracer_new((pid_t)process->pid, options_first_interval_ns(outside->sampling));
    if (tracer_start(process->tracer, TRACE_ALL_TIME, error) < 0)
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
    } else if (process->remote->ignores_perf) {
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
        process->remote->ignores_perf = false;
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

/* A full copy is of a deep stack if a longer one would have reached the end of its memory. */
void tracing_note_full_copy(struct outside *outside, struct remote *remote,
                            const struct perf_record *record)
{
    if (!outside->helps_perf || ++remote->full_copies % COPIES_PER_PROBE)
        return;
    void *bytes = xmalloc(MAX_STACK_COPY_BYTES);
    size_t size = proc_read_memory((pid_t)record->tid, record->sample.registers.value[REGISTER_SP],
                                   bytes, MAX_STACK_COPY_BYTES);
    free(bytes);
    if (size > record->sample.stack_size && size < MAX_STACK_COPY_BYTES)
        remote->missed_ns += COPIES_PER_PROBE * options_first_interval_ns(outside->sampling);
}

static bool matters(int64_t missed_ns, const struct process *process)
{
    return missed_ns >= MIN_MISSED_NS &&
           missed_ns * MAX_SEEN_RATIO >= process->cpu_ns - process->excluded_ns - missed_ns;
}

static void tell_of_help(struct outside *outside, const struct process *process, bool takes_over,
                         const struct error *error)
{
    struct aggregator *aggregator = outside->table->aggregator;
    const char *gap = takes_over ? "perf events miss short threads and deep stacks"
                                 : "perf shows this user only user mode";
    if (!process->shuns_tracing)
        aggregator_add_note(aggregator, "From outside, %s, so %s sampled by traced timers.", gap,
                            takes_over ? "programs that have them were" : "time in the kernel was");
    else if (error->message[0] && outside->refusals++ < MAX_NOTED_REFUSALS)
        aggregator_add_note(aggregator, "Part of %s is missing: %s, and %s.", process->program, gap,
                            error->message);
}

/* Being traced has its costs, so a process is left alone until what perf misses matters. */
static void help_perf(struct outside *outside, struct process *process)
{
    pid_t pid = (pid_t)process->pid;
    if (process->state != PROCESS_REMOTE || process->remote->ignores_perf ||
        process->shuns_tracing || process->cpu_ns <= process->resume_at_ns)
        return;
    bool takes_over = matters(process->remote->missed_ns, process);
    if (!takes_over && (is_traced(process) || !outside->plan.sampler.exclude_kernel ||
                        !matters(proc_kernel_ns(pid), process)))
        return;
    tracing_stop(outside, process);
    struct error error;
    process->tracer =
        process->tracer ?: tracer_new(pid, options_first_interval_ns(outside->sampling));
    process->shuns_tracing =
        check_harmless(outside, pid, &error) < 0 ||
        tracer_start(process->tracer, takes_over ? TRACE_ALL_TIME : TRACE_KERNEL_TIME, &error) < 0;
    process->resume_at_ns = process->shuns_tracing;
    process->remote->ignores_perf = takes_over && !process->shuns_tracing;
    if (process->remote->ignores_perf) /* the timers' readings of threads' clocks start from 0 */
        remote_end_image(process->remote);
    tell_of_help(outside, process, takes_over, &error);
}

void tracing_look_around(struct outside *outside, int64_t now_ns)
{
    if (now_ns < outside->next_search_ns)
        return;
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < outside->table->rows.count; i++)
        (outside->traces ? keep_tracing : help_perf)(outside, outside->table->rows.items[i]);
    outside->next_search_ns =
        now_ns + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns) * SEARCH_COST_RATIO;
}
