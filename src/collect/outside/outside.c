#include "collect/outside/state.h"
#include "common/macros.h"
#include "util/proc.h"

#include <sys/epoll.h>

/* A clock cannot be read once its process has been waited for, so a few are read at every turn. */
enum { MAX_CLOSELY_WATCHED = 16 };

struct outside *outside_new(const struct sampling_options *sampling, enum outside_scope scope)
{
    struct outside *outside = xmalloc(sizeof *outside);
    *outside = (struct outside){.sampling = sampling,
                                .scope = scope,
                                .subjects = id_table_new(subject_free),
                                .launches = launches_new()};
    return outside;
}

void watch_rings(struct outside *outside)
{
    vector_each (ring, &outside->rings.list)
        epoll_ctl(outside->epoll_fd, EPOLL_CTL_ADD, ring->fd,
                  &(struct epoll_event){.events = EPOLLIN});
    if (outside->plan.sampler.exclude_kernel)
        aggregator_add_note(outside->outlet.aggregator,
                            "From outside, perf shows this user only user mode, so %s. Run wick "
                            "as root to see it all.",
                            outside->plan.counts_events ? "events in the kernel are not counted"
                                                        : "time in the kernel is [unsampled]");
}

void outside_connect(struct outside *outside, struct aggregator *aggregator,
                     struct file_pool *files, int epoll_fd)
{
    outside->outlet.aggregator = aggregator;
    outside->outlet.files = files;
    outside->epoll_fd = epoll_fd;
    watch_rings(outside);
}

struct launches *outside_launches(struct outside *outside)
{
    return &outside->launches;
}

void outside_follow_clock(struct outside *outside, pid_t pid, int64_t left_at_ns)
{
    struct subject *subject = find_subject(outside, pid) ?: add_subject(outside, pid, NULL);
    if (subject->is_sampled || subject->has_ended)
        return;
    subject_begin_account(subject, left_at_ns);
    proc_read_name(pid, pid, subject->program, sizeof subject->program);
    subject_read_clock(subject);
    outside->sampled_count++;
}

int64_t outside_follow_orphan(struct outside *outside, pid_t pid)
{
    if (find_subject(outside, pid))
        return 0;
    outside_follow_clock(outside, pid, -1);
    struct subject *subject = find_subject(outside, pid);
    subject->is_orphan = true;
    return subject->start_ns = subject->cpu_ns;
}

static int read_clock(void **slot, void *unused)
{
    struct subject *subject = *slot;
    if (subject->is_sampled)
        subject_read_clock(subject);
    return 1;
}

void outside_drain(struct outside *outside)
{
    if (outside->perf != PERF_OPEN)
        return;
    perf_rings_drain(&outside->rings, track_record, outside);
    if (htab_elements(outside->subjects) <= MAX_CLOSELY_WATCHED)
        htab_traverse(outside->subjects, read_clock, NULL);
}

int64_t outside_release(struct outside *outside, pid_t pid)
{
    outside_drain(outside);
    launches_answer(&outside->launches, pid);
    struct subject *subject = find_subject(outside, pid);
    if (!subject)
        return 0;
    if (subject->is_sampled && !subject->has_ended) { /* it was only slow to join */
        perf_events_close_samplers(&outside->events, pid);
        subject_close_account(subject);
    }
    subject->is_sampled = false;
    subject->is_held = true;
    return subject->start_ns;
}

int64_t outside_forget(struct outside *outside, pid_t pid)
{
    if (!find_subject(outside, pid))
        return 0;
    outside_drain(outside);
    struct subject *subject = find_subject(outside, pid);
    if (!subject)
        return 0;
    subject_read_clock(subject);
    subject_close_account(subject);
    int64_t until_ns = subject->start_ns;
    htab_remove_elt(outside->subjects, &pid);
    return until_ns;
}

struct census {
    size_t sampled;
    pid_list gone;
};

static int count_subject(void **slot, void *data)
{
    struct census *census = data;
    struct subject *subject = *slot;
    if (!subject->has_ended && !subject_read_clock(subject))
        vector_push(&census->gone, (pid_t)subject->pid);
    else
        census->sampled += subject->is_sampled;
    if (subject->may_lack_mappings)
        subject_read_mappings(subject);
    subject->may_lack_mappings = false;
    return 1;
}

void outside_read_clocks(struct outside *outside)
{
    struct census census = {0};
    outside_drain(outside);
    htab_traverse(outside->subjects, count_subject, &census);
    outside->sampled_count = census.sampled;
    if (census.gone.count)
        outside_drain(outside);
    vector_each (pid, &census.gone) {
        struct subject *subject = find_subject(outside, *pid);
        if (subject)
            end_subject(outside, subject);
    }
    vector_free(&census.gone);
}

static int account_for_subject(void **slot, void *unused)
{
    subject_account(*slot);
    return 1;
}

void outside_account_for_count(struct outside *outside)
{
    struct outlet *outlet = &outside->outlet;
    /* Clocks are the better measure of time, and under wick record the command's total has all. */
    if (!outlet->counts_events && !(outside->is_attached && outside->has_missed_clock))
        return;
    int64_t count = perf_events_count(&outside->events);
    outside_read_clocks(outside);
    htab_traverse(outside->subjects, account_for_subject, NULL);
    int64_t rest = MAX(count - outlet->shown - outside->unsampled_count, 0);
    aggregator_add_unsampled(outlet->aggregator, outside->root_program, rest);
    outside->unsampled_count += rest;
}

void outside_account(struct outside *outside)
{
    /* Or what was lost would show as [unsampled]. */
    if (!outside->rings.was_full)
        htab_traverse(outside->subjects, account_for_subject, NULL);
    outside->rings.was_full = false;
    if (outside->scope == OUTSIDE_STRAYS)
        perf_events_close_ended(&outside->events);
}

bool outside_knows(const struct outside *outside, pid_t pid)
{
    const struct subject *subject = find_subject(outside, pid);
    return subject && !subject->has_ended;
}

bool outside_has_started(const struct outside *outside)
{
    return outside->perf == PERF_OPEN;
}

struct visit {
    process_visitor *visit;
    void *data;
};

static int visit_subject(void **slot, void *data)
{
    const struct visit *visit = data;
    const struct subject *subject = *slot;
    if (subject->is_sampled)
        visit->visit(visit->data, (pid_t)subject->pid, subject->program);
    return 1;
}

void outside_each_process(struct outside *outside, process_visitor *visit, void *data)
{
    htab_traverse(outside->subjects, visit_subject, &(struct visit){visit, data});
}

static bool find_running(const void *data, pid_t tid, struct running_thread *running)
{
    const struct subject_thread *thread = htab_find(((const struct subject *)data)->threads, &tid);
    running->id = thread && thread->is_announced ? tid : 0;
    return running->id;
}

static int visit_sleepers(void **slot, void *sleepers)
{
    const struct subject *subject = *slot;
    if (subject->is_sampled)
        sleepers_visit(sleepers, &(struct sleeping_program){
                                     .pid = (pid_t)subject->pid,
                                     .serial = subject->start_ns,
                                     .name = subject->program,
                                     .modules_version = subject->arrivals,
                                     .image = subject->image,
                                     .find_thread = find_running,
                                     .source = subject,
                                 });
    return 1;
}

void outside_visit_sleepers(struct outside *outside, struct sleepers *sleepers)
{
    htab_traverse(outside->subjects, visit_sleepers, sleepers);
}

size_t outside_process_count(const struct outside *outside)
{
    return htab_elements(outside->subjects) ? outside->sampled_count : 0;
}

int64_t outside_ended_ns(const struct outside *outside)
{
    return outside->ended_ns;
}

static int close_account(void **slot, void *unused)
{
    subject_close_account(*slot);
    return 1;
}

void outside_finish(struct outside *outside)
{
    if (outside->outlet.aggregator) {
        perf_events_disable(&outside->events);
        outside_read_clocks(outside);
        outside_account_for_count(outside);
        htab_traverse(outside->subjects, close_account, NULL);
    }
    perf_events_close_all(&outside->events);
    perf_rings_close(&outside->rings);
    htab_delete(outside->subjects);
    launches_free(&outside->launches);
    kernel_symbols_free(&outside->outlet.kernel);
    vector_free(&outside->outlet.record);
    free(outside);
}
