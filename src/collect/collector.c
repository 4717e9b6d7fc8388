#include "collect/collector.h"

#include "collect/member_threads.h"
#include "collect/perf_ticks.h"
#include "collect/requests.h"
#include "collect/strays.h"
#include "util/clock.h"
#include "util/limits.h"

#include <sys/epoll.h>
#include <unistd.h>

#define CLOCKS_EVERY_NS (100 * NS_PER_MS)
#define CHECKPOINT_EVERY_NS NS_PER_S
/* A daemon may join a moment after the last process that we knew has ended. */
#define LINGER_NS (500 * NS_PER_MS)
/* The first perf event can take longer to open than a brief program takes to run. */
#define PERF_DELAY_NS (4 * NS_PER_MS)

enum { SHORTEST_WAIT_MS = 1, STRAY_WAIT_MS = 2, NEW_THREAD_WAIT_MS = 4 };

struct collector {
    struct intake intake;
    struct process_tree tree;
    struct listener listener;
    struct sleepers *sleepers; /* for event=wall */
    int epoll_fd;
    bool is_outside, root_is_shell;
    int wait_ms;
    int64_t start_ns, next_clocks_ns, next_checkpoint_ns, last_company_ns;
    int64_t every_ns, period_start_ns;
    struct collector_status status;
};

static void await_hosts(struct collector *collector, const struct collector_settings *settings)
{
    struct intake *intake = &collector->intake;
    const struct sampling_options *sampling = intake->sampling;
    bool wants_perf = sampling->engine == ENGINE_AUTO || sampling->engine == ENGINE_PERF;
    struct error why;
    intake->may_use_perf = wants_perf && perf_ticks_init(&why) == 0;
    if (wants_perf && !intake->may_use_perf)
        note_perf_refusal(intake, why.message);
    collector->tree.adopts_strays = wants_perf && !sampling->paused;

    listener_init(&collector->listener, settings->listen_fd, collector->epoll_fd, settings->key,
                  intake->files);
    if (settings->root_program)
        launches_count(&intake->launches, settings->root_pid, settings->root_program);
}

struct collector *collector_new(const struct collector_settings *settings)
{
    raise_own_limits();
    struct collector *collector = xcalloc(1, sizeof *collector);
    struct aggregator_settings aggregation = settings->aggregation;
    collector->is_outside = aggregation.is_outside = settings->outside;
    collector->root_is_shell = settings->root_is_shell;
    struct intake *intake = &collector->intake;
    *intake = (struct intake){
        .sampling = aggregation.sampling,
        .aggregator = aggregator_start(&aggregation),
        .launches = launches_new(),
    };
    intake->files = file_pool_new(intake->aggregator);
    if (intake->sampling->event == EVENT_WALL)
        collector->sleepers =
            sleepers_new(intake->aggregator, intake->files, intake->sampling->interval_ns);

    int epoll_fd = collector->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (settings->wake_fd >= 0)
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, settings->wake_fd,
                  &(struct epoll_event){.events = EPOLLIN});
    struct process_tree *tree = &collector->tree;
    *tree = (struct process_tree){
        .intake = intake,
        .outside = settings->outside ?: outside_new(intake->sampling, OUTSIDE_STRAYS),
        .epoll_fd = epoll_fd,
        .root_pid = settings->root_pid,
    };
    snprintf(tree->root_program, sizeof tree->root_program, "%s", settings->root_program ?: "");
    outside_connect(tree->outside, intake->aggregator, intake->files, epoll_fd);
    if (!collector->is_outside)
        await_hosts(collector, settings);
    collector->wait_ms = SHORTEST_WAIT_MS;
    collector->start_ns = collector->last_company_ns = clock_ns(CLOCK_MONOTONIC);
    collector->next_checkpoint_ns = collector->start_ns + CHECKPOINT_EVERY_NS / 2;
    collector->every_ns = settings->aggregation.outputs->continuous.every_ns;
    collector->period_start_ns = collector->start_ns;
    return collector;
}

/* About 20 samples of each thread. A host that cannot knock takes 100 ms of silence for our end. */
static int longest_wait_ms(const struct sampling_options *sampling)
{
    return (int)MIN(MAX(20 * sampling->interval_ns / NS_PER_MS, 20), 50);
}

/* Looks again sooner if a ring was filling up, or threads are starting that will want perf. */
static void adapt_wait(struct collector *collector, double fullest, bool expects_strays)
{
    int wait_ms = fullest > 0.125  ? collector->wait_ms / 4
                  : fullest > 0.03 ? collector->wait_ms
                                   : collector->wait_ms * 9 / 8 + 1;
    if (collector->intake.saw_new_thread && collector->intake.may_use_perf)
        wait_ms = MIN(wait_ms, NEW_THREAD_WAIT_MS);
    if (expects_strays)
        wait_ms = MIN(wait_ms, STRAY_WAIT_MS);
    collector->intake.saw_new_thread = false;
    collector->wait_ms =
        MIN(MAX(wait_ms, SHORTEST_WAIT_MS), longest_wait_ms(collector->intake.sampling));
}

static void visit_member(struct sleepers *sleepers, const struct member *member)
{
    struct sleeping_program program = {
        .pid = member->peer.pid,
        .serial = member->joined_ns,
        .name = member->hello.program,
        .modules_version = member->module_count,
        .is_paused = member->paused_at_ns >= 0,
        .image = member->image,
        .find_thread = member_find_running,
        .source = member,
    };
    if (member->reader.ring.control->walks_sleepers) /* as its forked children then do */
        return;
    if (member->left_at_ns < 0)
        sleepers_visit(sleepers, &program);
    program.image = NULL;
    vector_each (guest, &member->guests.list) {
        program.pid = guest->pid;
        if (guest_remains(guest))
            sleepers_visit(sleepers, &program);
    }
}

static void sample_sleepers(struct collector *collector)
{
    sleepers_begin_round(collector->sleepers);
    vector_each (process, &collector->tree.processes) {
        const struct member *member = (*process)->member;
        bool is_our_shell = collector->root_is_shell &&
                            (*process)->pid == collector->tree.root_pid && member->start_ns == 0;
        if (!is_our_shell)
            visit_member(collector->sleepers, member);
    }
    outside_visit_sleepers(collector->tree.outside, collector->sleepers);
    sleepers_end_round(collector->sleepers);
}

static void serve_tracers(struct collector *collector, int64_t now_ns)
{
    /* A child that was forked just before the request may have joined since. */
    listener_serve(&collector->listener, now_ns, process_tree_admit, &collector->tree);
    vector_each (process, &collector->tree.processes)
        if ((*process)->member->trace.tid)
            request_serve_trace(&collector->tree, (*process)->member, now_ns);
    collector->wait_ms = SHORTEST_WAIT_MS;
}

/* One round over everything. Returns whether a host is waiting for an answer. */
static bool sweep(struct collector *collector, int wait_ms)
{
    struct epoll_event events[256];
    int count = epoll_wait(collector->epoll_fd, events, COUNT_OF(events), wait_ms);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    for (int i = 0; i < count; i++)
        if (events[i].data.ptr)
            ((struct process *)events[i].data.ptr)->has_ended = true;

    bool reads_clocks = now_ns >= collector->next_clocks_ns;
    if (!collector->is_outside && (count > 0 || reads_clocks || wait_ms == 0))
        listener_serve(&collector->listener, now_ns, process_tree_admit, &collector->tree);
    if (reads_clocks) {
        process_tree_read_clocks(&collector->tree);
        launches_prune(&collector->intake.launches, now_ns);
        launches_prune(outside_launches(collector->tree.outside), now_ns);
        collector->next_clocks_ns = now_ns + CLOCKS_EVERY_NS;
    }
    outside_drain(collector->tree.outside);

    double fullest = 0;
    bool has_request = false, has_tracer = false;
    vector_each (process, &collector->tree.processes) {
        struct member *member = (*process)->member;
        double fullness = member_drain(member, now_ns, false);
        fullest = MAX(fullest, fullness);
        has_request |= member->request != NULL;
        collector->status.has_paused |= member->paused_ns || member->paused_at_ns >= 0;
        has_tracer |= member->trace.tid != 0;
        if (!(*process)->has_ended && now_ns - collector->start_ns >= PERF_DELAY_NS)
            member_update_perf(member, now_ns);
    }
    collector->status.root_has_ended |= process_tree_reap(&collector->tree, now_ns, false);
    if (collector->is_outside)
        collector->status.root_has_ended |=
            !outside_knows(collector->tree.outside, collector->tree.root_pid);
    if (collector->sleepers && now_ns >= sleepers_due_ns(collector->sleepers))
        sample_sleepers(collector);
    if (file_pool_prune(collector->intake.files, now_ns))
        aggregator_flush(collector->intake.aggregator, true);
    adapt_wait(collector, fullest,
               collector->tree.adopts_strays && wait_ms && strays_adopt(&collector->tree, now_ns));
    if (has_tracer)
        serve_tracers(collector, now_ns);
    return has_request;
}

static void account_for_the_living(struct collector *collector)
{
    if (collector->sleepers)
        sleepers_flush(collector->sleepers);
    outside_account(collector->tree.outside);
    vector_each (process, &collector->tree.processes)
        member_account((*process)->member, (*process)->cpu_ns, (*process)->member->has_exited);
}

static void answer_request(struct collector *collector, struct process *process)
{
    struct member *member = process->member;
    struct write_record *request = member->request;
    bool is_root = process->pid == collector->tree.root_pid;
    const char *refusal = request_refusal(member, request);
    if (!refusal) {
        process_tree_read_clocks(&collector->tree);
        account_for_the_living(collector);
    }
    if (!request->path[0] && is_root) {
        /* What children did in a pause or before the start cannot be told from the rest. */
        bool is_mixed = member->paused_ns || member->paused_at_ns >= 0 ||
                        member->hello.flags & HELLO_HAS_CHILDREN;
        int64_t children_ns = member->children_ns - collector->tree.earlier_children_ns;
        process_tree_account_for_rest(&collector->tree, is_mixed ? -1 : children_ns);
    }
    /* A daemon that is left alone ends the recording, as the root would have. */
    if (is_root || collector->tree.processes.count == 1)
        collector->status.is_over |= request->header.flags & WRITE_LAST;
    else
        request->header.flags |= WRITE_INTERIM;
    aggregator_answer(collector->intake.aggregator, member->image, request, refusal);
    free(member->request);
    member->request = NULL;
}

/* A period's file appears whole, so only a recording without periods has checkpoints. */
static void write_if_due(struct collector *collector, int64_t now_ns)
{
    int64_t every_ns = collector->every_ns, elapsed_ns = now_ns - collector->period_start_ns;
    if (every_ns && elapsed_ns >= every_ns) {
        process_tree_read_clocks(&collector->tree);
        sweep(collector, 0);
        process_tree_end_period(&collector->tree);
        account_for_the_living(collector);
        collector->period_start_ns += elapsed_ns / every_ns * every_ns;
        aggregator_end_period(collector->intake.aggregator, collector->period_start_ns);
    } else if (now_ns >= collector->next_checkpoint_ns) {
        /* Not for members: a long system call is explained only when it returns. */
        outside_account(collector->tree.outside);
        if (!every_ns)
            aggregator_checkpoint(collector->intake.aggregator);
        collector->next_checkpoint_ns = now_ns + CHECKPOINT_EVERY_NS;
    }
}

struct collector_status collector_step(struct collector *collector)
{
    int64_t wait_ms = collector->wait_ms;
    if (collector->sleepers) {
        int64_t rest_ns = sleepers_due_ns(collector->sleepers) - clock_ns(CLOCK_MONOTONIC);
        wait_ms = MIN(wait_ms, MAX(howmany(rest_ns, NS_PER_MS), SHORTEST_WAIT_MS));
    }
    /* Once more before an answer, for whatever happened just before the request. */
    if (sweep(collector, (int)wait_ms) && sweep(collector, 0))
        vector_each (process, &collector->tree.processes)
            if ((*process)->member->request)
                answer_request(collector, *process);

    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t duration_ns = collector->intake.sampling->duration_ns;
    collector->status.is_over |= duration_ns && now_ns - collector->start_ns >= duration_ns;
    if (!collector->status.is_over)
        write_if_due(collector, now_ns);
    aggregator_flush(collector->intake.aggregator, false);

    collector->status.processes =
        collector->tree.processes.count + outside_process_count(collector->tree.outside);
    if (collector->status.processes)
        collector->last_company_ns = now_ns;
    collector->status.is_deserted = now_ns - collector->last_company_ns > LINGER_NS;
    return collector->status;
}

void collector_write(struct collector *collector)
{
    account_for_the_living(collector);
    aggregator_write(collector->intake.aggregator);
}

void collector_set_total(struct collector *collector, int64_t cpu_ns)
{
    sweep(collector, 0);
    process_tree_account_for_rest(&collector->tree, cpu_ns);
}

void collector_add_figure(struct collector *collector, enum figure_kind kind, int64_t value)
{
    if (value > 0)
        aggregator_add_figure(collector->intake.aggregator,
                              (struct figure){kind, 0, (double)value});
}

struct profile *collector_finish(struct collector *collector, bool name_survivors,
                                 struct recording_counts *counts)
{
    struct intake *intake = &collector->intake;
    intake->may_use_perf = false;
    sweep(collector, 0);
    if (!collector->is_outside)
        listener_close(&collector->listener);
    if (name_survivors && !collector->status.is_over)
        process_tree_name_survivors(&collector->tree);
    process_tree_reap(&collector->tree, clock_ns(CLOCK_MONOTONIC), true);
    outside_finish(collector->tree.outside);
    if (collector->sleepers)
        sleepers_free(collector->sleepers);
    file_pool_free(intake->files);
    struct profile *profile = aggregator_finish(intake->aggregator, counts);

    close(collector->epoll_fd);
    vector_free(&collector->tree.processes);
    vector_free(&intake->record);
    launches_free(&intake->launches);
    free(collector);
    return profile;
}
