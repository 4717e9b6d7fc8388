#include "collect/sources/traced.h"

#include "trace/tracer.h"
#include "util/clock.h"
#include "util/proc.h"

#define NAMES_EVERY_NS (100 * NS_PER_MS)

struct traced {
    struct tracer *tracer;
    enum method method; /* METHOD_NONE while the tracer is not running */
    bool has_sampled;
    traced_events events;
};

/* Reads from /proc the mappings and the thread's name, which perf events would have told. */
static void catch_up(struct remote *remote, const struct traced_event *event, bool is_running)
{
    if (is_running)
        remote_refresh_mappings(remote, event->registers.value[REGISTER_PC], 0);
    struct remote_thread *thread = remote_thread(remote, event->tid);
    thread->ticks++;
    tick_log_add(&thread->met_at, event->time_ns, clock_tick_ns());
    if (is_running && event->time_ns - thread->named_ns > NAMES_EVERY_NS) {
        char name[THREAD_NAME_BYTES] = "";
        proc_read_name((pid_t)remote->pid, event->tid, name, sizeof name);
        if (name[0])
            remote_name_thread(remote, event->tid, name);
        thread->named_ns = event->time_ns;
    }
}

static void send_sample(struct remote *remote, const struct traced_event *event, uint16_t flags)
{
    size_t stack_size = event->stack_size - event->chain_count * sizeof(uint64_t);
    struct perf_record record = {
        .tid = event->tid,
        .time_ns = event->time_ns,
        .sample = {.registers = event->registers,
                   event->stack,
                   stack_size,
                   event->is_32_bit,
                   (const uint64_t *)(event->stack + stack_size),
                   event->chain_count},
    };
    remote_announce(remote, event->tid);
    remote_send_sample(remote, &record, flags, event->weight_ns,
                       flags & SAMPLE_EXACT ? 0 : event->cpu_ns);
}

static void take_event(struct sources *sources, const struct process *process,
                       const struct traced_event *event, bool is_running)
{
    struct remote *remote = process->handles->remote;
    enum method method = process->handles->traced->method;
    if (event->kind == TRACED_THREAD_END) {
        /* A thread with no sample is announced too, so that its time goes to threads like it. */
        remote_announce(remote, event->tid);
        remote_end_thread(remote, event->tid, event->cpu_ns);
    } else if (event->kind == TRACED_LOSS || aggregator_is_behind(sources->aggregator)) {
        sources_report_loss(sources, process, 1, event->weight_ns);
    } else if (method == METHOD_TRACING) {
        if (!process->handles->traced->has_sampled)
            notes_confirm_tracing(&sources->notes, process);
        process->handles->traced->has_sampled = true;
        catch_up(remote, event, is_running);
        send_sample(remote, event, 0);
    } else if (method == METHOD_TRACING_OVER_PERF) {
        send_sample(remote, event, 0);
    } else if (htab_find(remote->threads, &event->tid)) {
        send_sample(remote, event, SAMPLE_EXACT);
    }
    free(event->stack);
}

static void report_end(struct sources *sources, const struct process *process,
                       enum tracer_state state)
{
    struct traced *traced = process->handles->traced;
    enum method method = traced->method;
    enum tracing_end end = state == TRACER_SAW_EXEC      ? TRACING_SAW_EXEC
                           : state == TRACER_SAW_STOP    ? TRACING_SAW_STOP
                           : state == TRACER_OVER_BUDGET ? TRACING_OVER_BUDGET
                           : state == TRACER_REFUSED     ? TRACING_LOST_TIMERS
                                                         : TRACING_DONE;
    char name[THREAD_NAME_BYTES] = "";
    if (end == TRACING_OVER_BUDGET)
        aggregator_add_note(sources->aggregator,
                            "%s takes so many signals, or starts so many threads, that wick traced "
                            "it only now and then, to keep within its budget. With -i it is traced "
                            "throughout, and runs slower.",
                            process->program);
    tracer_stop(traced->tracer);
    traced->method = METHOD_NONE;
    if (method == METHOD_TRACING)
        remote_end_image(process->handles->remote);
    if (end == TRACING_SAW_EXEC)
        proc_read_name((pid_t)process->pid, (pid_t)process->pid, name, sizeof name);
    else
        sources_read_clock(sources, process, 0);
    REPORT(sources, ON_TRACING_ENDED, process, .text = name, .tracing = {method, end});
}

static bool is_traced(const struct process *process)
{
    return process->handles->traced && process->handles->traced->method != METHOD_NONE;
}

static void take_events(struct sources *sources, const struct process *process)
{
    struct traced *traced = process->handles->traced;
    enum tracer_state state = tracer_take(traced->tracer, &traced->events);
    vector_each (event, &traced->events)
        take_event(sources, process, event, state == TRACER_RUNNING);
    traced->events.count = 0;
    if (state != TRACER_RUNNING)
        report_end(sources, process, state);
}

static struct tracer *new_tracer(const struct sampling_options *sampling, pid_t pid)
{
    return tracer_new(pid, options_first_interval_ns(sampling),
                      rate_new(sampling).falls ? rate_level(0).ratio : 0,
                      sampling->engine == ENGINE_TIMER);
}

static void give_tracer(const struct process *process, struct tracer *tracer)
{
    process->handles->traced = xcalloc(1, sizeof *process->handles->traced);
    process->handles->traced->tracer = tracer;
}

struct tracer *traced_catch_exec(const struct sampling_options *sampling, pid_t pid)
{
    struct error why;
    if (tracer_check(&why) < 0)
        return NULL;
    struct tracer *tracer = new_tracer(sampling, pid);
    if (tracer_catch_exec(tracer))
        return tracer;
    tracer_free(tracer);
    return NULL;
}

void traced_hold(const struct process *process, struct tracer *tracer)
{
    give_tracer(process, tracer);
    tracer_await_exec(tracer);
}

void traced_end_hold(struct sources *sources, const struct process *process)
{
    if (!is_traced(process))
        traced_forget(sources, process);
}

void traced_start(struct sources *sources, const struct process *process, enum method method)
{
    struct process_handles *handles = process->handles;
    if (!handles->traced)
        give_tracer(process, new_tracer(sources->sampling, (pid_t)process->pid));
    traced_stop(sources, process);
    sources_read_clock(sources, process, 0);
    struct error why;
    enum trace_scope scope = method == METHOD_PERF_AND_TRACING ? TRACE_KERNEL_TIME : TRACE_ALL_TIME;
    if (tracer_start(handles->traced->tracer, scope, &why) < 0) {
        sources_report_refusal(sources, process, method, &why);
        return;
    }
    handles->traced->method = method;
    if (method == METHOD_TRACING) {
        remote_restart(handles->remote ?: sources_add_remote(sources, process, NULL),
                       process->program);
        sources_inspect_remote(sources, process);
    } else if (method == METHOD_TRACING_OVER_PERF) {
        remote_end_image(handles->remote); /* the timers' readings of threads' clocks start at 0 */
    }
    REPORT(sources, ON_STARTED, process, .method = method);
}

void traced_drain(struct sources *sources)
{
    vector_each (process, &sources->tree->rows)
        if (is_traced(*process))
            take_events(sources, *process);
}

void traced_stop(struct sources *sources, const struct process *process)
{
    if (!is_traced(process))
        return;
    tracer_stop(process->handles->traced->tracer);
    take_events(sources, process);
}

void traced_stop_all(struct sources *sources)
{
    vector_each (process, &sources->tree->rows)
        if (is_traced(*process))
            tracer_ask_to_stop((*process)->handles->traced->tracer);
    vector_each (process, &sources->tree->rows)
        traced_stop(sources, *process);
}

void traced_forget(struct sources *sources, const struct process *process)
{
    struct traced *traced = process->handles->traced;
    if (!traced)
        return;
    traced_stop(sources, process);
    tracer_free(traced->tracer);
    vector_free(&traced->events);
    free(traced);
    process->handles->traced = NULL;
}
