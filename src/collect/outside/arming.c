/* Puts events on a process. */
#include "collect/outside/state.h"
#include "collect/perf_ticks.h"
#include "util/clock.h"
#include "util/limits.h"
#include "util/proc.h"

#include <errno.h>

enum { MAX_SCANS = 4 };

static int read_kernel_symbols(struct kernel_symbols *symbols, struct error *error)
{
    FILE *kallsyms = fopen("/proc/kallsyms", "re");
    if (!kallsyms)
        return fail(error, "kernel frames need /proc/kallsyms: %m");
    kernel_symbols_read(symbols, kallsyms);
    fclose(kallsyms);
    return symbols->list.count
               ? 0
               : fail(error, "/proc/kallsyms hides the kernel's addresses: run "
                             "wick as root, with kernel.kptr_restrict at 1 or less");
}

int outside_prepare(struct outside *outside, struct error *error)
{
    struct perf_plan *plan = &outside->plan;
    outside->perf = PERF_REFUSED;
    raise_own_limits();
    if (perf_plan_init(plan, outside->sampling, error) < 0 ||
        (outside->sampling->kernel && read_kernel_symbols(&outside->outlet.kernel, error) < 0) ||
        perf_rings_open(&outside->rings, plan, error) < 0)
        return -1;
    perf_plan_fit(plan, outside->rings.bytes);
    /* A dynamic program that a stray starts will join, and must not pay for a second sampler. */
    if (outside->scope == OUTSIDE_STRAYS)
        plan->sampler.remove_on_exec = 1;
    else
        perf_report_tasks(&plan->sampler);
    outside->outlet.weight = (int64_t)plan->sampler.sample_period;
    outside->outlet.counts_events = plan->counts_events;
    outside->perf = PERF_OPEN;
    return 0;
}

/* Returns 0 or errno. */
static int arm_thread(struct outside *outside, struct subject *subject, pid_t tid,
                      bool needs_watcher)
{
    pid_t pid = (pid_t)subject->pid;
    int result = needs_watcher ? perf_events_add(&outside->events, &outside->rings,
                                                 outside->plan.watcher, pid, tid)
                               : 0;
    if (result == 0)
        result =
            perf_events_add(&outside->events, &outside->rings, outside->plan.sampler, pid, tid);
    if (result)
        return result;
    struct subject_thread *thread = subject_thread(subject, tid);
    thread->armed_ns = clock_ns(CLOCK_MONOTONIC);
    proc_read_name(pid, tid, thread->name, sizeof thread->name);
    return 0;
}

/* A thread that starts meanwhile inherits its creator's events, if that one has them yet. So the
 * list is read until it holds none that has neither been armed nor reported its fork. */
static int arm_threads(struct outside *outside, pid_t pid, bool needs_watcher, struct error *error)
{
    int failure = 0;
    size_t armed = 0, before = SIZE_MAX;
    for (int scan = 0; scan < MAX_SCANS && armed != before && !failure; scan++) {
        pid_list tids = {0};
        proc_list_threads(pid, &tids);
        if (scan > 0)
            outside_drain(outside);
        struct subject *subject = find_subject(outside, pid);
        before = armed;
        for (size_t i = 0; subject && subject->is_sampled && i < tids.count && !failure; i++) {
            const struct subject_thread *known = htab_find(subject->threads, &tids.items[i]);
            if (known && known->armed_ns != INT64_MAX)
                continue;
            int result = arm_thread(outside, subject, tids.items[i], needs_watcher);
            armed += result == 0;
            /* An exiting thread may be refused in any way. */
            if (result && (result == EMFILE || proc_task_status(pid, tids.items[i]).is_live))
                failure = result;
        }
        if (scan == 0 && subject)
            inspect_subject(subject);
        vector_free(&tids);
    }
    *error = (struct error){""};
    return failure ? perf_ticks_explain(failure, error) : armed ? 0 : -1;
}

int outside_attach(struct outside *outside, pid_t pid, struct error *error)
{
    struct subject *subject = add_subject(outside, pid, NULL);
    subject->is_sampled = true;
    subject_read_clock(subject);
    subject->start_ns = subject->cpu_ns;
    outside->is_attached = true;
    proc_read_name(pid, pid, outside->root_program, sizeof outside->root_program);
    if (arm_threads(outside, pid, false, error) == 0)
        return 0;
    return error->message[0] ? -1 : fail(error, "it has ended");
}

int outside_await_exec(struct outside *outside, pid_t pid, const char *program, struct error *error)
{
    struct subject *subject = add_subject(outside, pid, NULL);
    subject->is_sampled = true;
    snprintf(subject->program, sizeof subject->program, "%s", program);
    snprintf(outside->root_program, sizeof outside->root_program, "%s", program);
    outside->plan.sampler.enable_on_exec = 1;
    int result = arm_thread(outside, subject, pid, false);
    return result ? perf_ticks_explain(result, error) : 0;
}

/* Those that it started before we came. */
static void notice_children(struct outside *outside, pid_t pid)
{
    pid_list children = {0};
    proc_list_children(pid, &children);
    outside_drain(outside);
    vector_each (child, &children)
        if (!find_subject(outside, *child))
            launches_count(&outside->launches, *child, "");
    vector_free(&children);
}

static bool refuse_stray(struct outside *outside, const struct error *error)
{
    if (error->message[0])
        aggregator_add_note(outside->outlet.aggregator,
                            "A program without libwick.so, such as a static one, needs perf events "
                            "to be sampled, and is [unsampled]: %s.",
                            error->message);
    return false;
}

bool outside_adopt(struct outside *outside, pid_t pid, int64_t left_at_ns)
{
    struct error error = {""};
    if (outside->perf == PERF_UNTRIED && outside_prepare(outside, &error) == 0)
        watch_rings(outside);
    if (outside->perf == PERF_REFUSED)
        return refuse_stray(outside, &error);

    outside_drain(outside);
    struct subject *subject = find_subject(outside, pid);
    if (subject && (subject->is_sampled || subject->has_ended))
        return subject->is_sampled;
    bool is_new = !subject;
    subject = is_new ? add_subject(outside, pid, NULL) : subject;
    subject_begin_account(subject, left_at_ns);
    if (arm_threads(outside, pid, is_new, &error) == 0) {
        notice_children(outside, pid);
        outside->sampled_count++;
        return true;
    }
    perf_events_close_samplers(&outside->events, pid);
    if ((subject = find_subject(outside, pid))) {
        subject_close_account(subject);
        subject->is_sampled = false;
    }
    return refuse_stray(outside, &error);
}
