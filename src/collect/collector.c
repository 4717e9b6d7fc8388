#include "collect/collector.h"

#include "collect/cadence.h"
#include "collect/notes.h"
#include "collect/pacing.h"
#include "collect/requests.h"
#include "collect/sources/discovery.h"
#include "collect/sources/perf/perf_ticks.h"
#include "collect/sources/ring/host_threads.h"
#include "collect/sources/ring/hosts.h"
#include "collect/sources/sleepers.h"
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
#define LEAST_AGE_FOR_PERF_NS NS_PER_MS /* many programs end before its first tick would come */

/* Until then a program may still join, or be sampled from outside. */
#define NEWCOMER_AGE_NS (200 * NS_PER_MS)

enum {
    /* A clock cannot be read once its process has been waited for, so a few are read every time. */
    MAX_CLOSELY_WATCHED = 16,
    DISCOVERY_COST_RATIO = 1000, /* so going through /proc takes 0.1% of a core at most */
    DOZING_COST_RATIO = 20000,
};

struct collector {
    struct process_table table;
    struct hosts hosts;
    struct pacing pacing;
    struct outside *outside;
    struct listener listener;
    struct sleepers *sleepers; /* for event=wall */
    bool listens, adopts, root_is_shell;
    bool awaits_total; /* the root's parent, which is this process, has yet to wait for it */
    bool has_news;     /* a process has ended since the last discovery */
    struct cadence cadence;
    int64_t start_ns, next_clocks_ns, discovered_ns, discovery_cost_ns, next_checkpoint_ns,
        last_company_ns;
    int64_t every_ns, period_start_ns;
    struct collector_status status;
};

static void await_hosts(struct collector *collector, const struct collector_settings *settings)
{
    struct process_table *table = &collector->table;
    bool wants_perf =
        table->sampling->events.ticked != EVENT_NONE &&
        (table->sampling->engine == ENGINE_AUTO || table->sampling->engine == ENGINE_PERF);
    struct error why;
    collector->hosts.may_use_perf = wants_perf && perf_ticks_init(&why) == 0;
    if (wants_perf && !collector->hosts.may_use_perf)
        note_perf_refusal(&collector->hosts, why.message);
    listener_init(&collector->listener, settings->listen_fd, table->epoll_fd, settings->key,
                  table->files);
    if (settings->root_program && !table->sampling->paused)
        launches_count(&table->launches, settings->root_pid, settings->root_program, false);
}

static void add_root(struct collector *collector, const char *program)
{
    struct process_table *table = &collector->table;
    struct process *root = process_table_add(table, table->root_pid, NULL);
    process_begin_program(table, root, PROCESS_UNSAMPLED, program);
    memcpy(table->root_program, root->program, sizeof table->root_program);
    root->is_orphan = false;
    collector->awaits_total = true;
}

struct collector *collector_new(const struct collector_settings *settings)
{
    raise_own_limits();
    struct collector *collector = xcalloc(1, sizeof *collector);
    struct aggregator_settings aggregation = settings->aggregation;
    collector->listens = settings->key;
    aggregation.is_outside =
        !settings->key && !(settings->outside && outside_traces(settings->outside));
    collector->root_is_shell = settings->root_is_shell;
    struct process_table *table = &collector->table;
    *table = (struct process_table){
        .sampling = aggregation.sampling,
        .aggregator = aggregator_start(&aggregation),
        .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
        .root_pid = settings->root_pid,
    };
    process_table_init(table);
    if (settings->wake_fd >= 0)
        epoll_ctl(table->epoll_fd, EPOLL_CTL_ADD, settings->wake_fd,
                  &(struct epoll_event){.events = EPOLLIN});
    table->sees_all &=
        !(settings->key && settings->outside); /* an agent's parent counts all of it */
    if (settings->root_program)
        add_root(collector, settings->root_program);
    if (table->sampling->events.ticked == EVENT_WALL)
        collector->sleepers = sleepers_new(table);

    collector->outside = settings->outside ?: outside_new(table->sampling, OUTSIDE_UNJOINED);
    outside_connect(collector->outside, table);
    collector->hosts = (struct hosts){.table = table, .outside = collector->outside};
    collector->adopts = table->sampling->engine != ENGINE_ITIMER && !table->sampling->paused &&
                        table->sampling->events.ticked != EVENT_NONE;
    table->preloads = collector->listens;
    if (collector->listens)
        await_hosts(collector, settings);
    collector->cadence.wait_ms = SHORTEST_WAIT_MS;
    collector->start_ns = collector->last_company_ns = clock_ns(CLOCK_MONOTONIC);
    collector->next_clocks_ns = collector->start_ns + CLOCKS_EVERY_NS;
    collector->next_checkpoint_ns = collector->start_ns + CHECKPOINT_EVERY_NS / 2;
    collector->every_ns = settings->aggregation.outputs->continuous.every_ns;
    collector->period_start_ns = collector->start_ns;
    return collector;
}

static bool is_calm(const struct collector *collector)
{
    const struct process_table *table = &collector->table;
    if (!table->rows.count || collector->sleepers || file_pool_has_idle(table->files) ||
        events_first_hooked(&table->sampling->events) != EVENT_NONE)
        return false;
    vector_each (process, &table->rows)
        if ((*process)->state != PROCESS_HOST || (*process)->left_at_ns)
            return false;
    return true;
}

static void plan_next_look(struct collector *collector, double fullest, bool expects_launch)
{
    struct hosts *hosts = &collector->hosts;
    bool was_dozing = cadence_dozes(&collector->cadence);
    cadence_adapt(&collector->cadence, &collector->table.rate,
                  (struct look){fullest, hosts->saw_new_thread && hosts->may_use_perf,
                                expects_launch, is_calm(collector)});
    hosts->saw_new_thread = false;
    bool dozes = cadence_dozes(&collector->cadence);
    if (dozes || was_dozing)
        vector_each (host, &hosts->list)
            (*host)->reader.ring.control->long_wait_ms = dozes ? collector->cadence.wait_ms : 0;
}

static void sample_sleepers(struct collector *collector)
{
    const struct process *root = process_table_find(&collector->table, collector->table.root_pid);
    bool is_our_shell = root && collector->root_is_shell && !root->execs;
    sleepers_sample(collector->sleepers, is_our_shell ? root : NULL);
}

static void serve_tracers(struct collector *collector, int64_t now_ns)
{
    /* A child that was forked just before the request may have joined since. */
    listener_serve(&collector->listener, now_ns, hosts_admit, &collector->hosts);
    vector_each (host, &collector->hosts.list)
        if ((*host)->trace.tid)
            request_serve_trace(*host, now_ns);
    collector->cadence.wait_ms = SHORTEST_WAIT_MS;
}

/* Takes leave of the processes that have ended, or of all; children before their parents. */
static void reap(struct collector *collector, int64_t now_ns, bool all)
{
    struct process_table *table = &collector->table;
    for (size_t i = table->rows.count; i-- > 0;) {
        struct process *process = table->rows.items[i];
        if (!process->has_ended && !all)
            continue;
        collector->status.root_has_ended |= (pid_t)process->pid == table->root_pid;
        process_read_clock(table, process); /* which works until its parent has waited for it */
        host_release(process, now_ns);
        outside_forget(collector->outside, process);
        process_table_remove(table, i);
        collector->has_news = true;
    }
    hosts_prune(&collector->hosts, now_ns);
}

static void read_clocks(struct collector *collector, bool all)
{
    struct process_table *table = &collector->table;
    if (all || table->rows.count <= MAX_CLOSELY_WATCHED)
        vector_each (process, &table->rows)
            if (all || (*process)->state != PROCESS_HOST)
                process_read_clock(table, *process);
}

static void discover(struct collector *collector, int64_t now_ns)
{
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (collector->table.sees_all)
        discover_all(&collector->table);
    outside_tidy(collector->outside);
    collector->discovery_cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    collector->discovered_ns = now_ns;
    collector->has_news = false;
}

/* An exit is seen only in a parent's count, and is placed at the time of that look. */
static bool is_discovery_due(const struct collector *collector, int64_t now_ns)
{
    bool is_quiet = cadence_dozes(&collector->cadence) && !collector->has_news;
    return now_ns - collector->discovered_ns >=
           collector->discovery_cost_ns * (is_quiet ? DOZING_COST_RATIO : DISCOVERY_COST_RATIO);
}

static void review(struct collector *collector)
{
    const struct process_table *table = &collector->table;
    const char *missing = table->launches.first_missing;
    if (!collector->awaits_total || !collector->status.root_has_ended)
        aggregator_review(table->aggregator, outside_total(collector->outside, collector->listens),
                          missing[0] ? missing : table->root_program);
}

/* Returns how full the fullest ring was. */
static double drain_hosts(struct collector *collector, int64_t now_ns)
{
    double fullest = 0;
    vector_each (entry, &collector->hosts.list) {
        struct host *host = *entry;
        double fullness = host_drain(host, now_ns, false);
        fullest = MAX(fullest, fullness);
        collector->status.has_paused |= host->owner && host->owner->has_paused;
        if (host->owner && !host->owner->has_ended &&
            now_ns - collector->start_ns >= PERF_DELAY_NS &&
            now_ns - host->joined_ns >= LEAST_AGE_FOR_PERF_NS)
            host_update_perf(host, now_ns);
    }
    return fullest;
}

/* One round over everything. Now and then, and if thorough, it reports every process's time.
 * Counts of children come before clocks, and clocks before samples, so that nothing counts twice.
 */
static void sweep(struct collector *collector, int wait_ms, bool is_thorough)
{
    struct process_table *table = &collector->table;
    struct epoll_event events[256];
    int count = epoll_wait(table->epoll_fd, events, COUNT_OF(events), wait_ms);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    bool has_caller = count == COUNT_OF(events);
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            ((struct process *)events[i].data.ptr)->has_ended = true;
        else
            has_caller = true;
    }

    bool reports = is_thorough || now_ns >= collector->next_clocks_ns;
    bool discovers = is_thorough || (reports && is_discovery_due(collector, now_ns));
    if (discovers)
        discover(collector, now_ns);
    read_clocks(collector, reports);
    if (collector->listens &&
        (has_caller || is_thorough || (reports && !cadence_dozes(&collector->cadence))))
        listener_serve(&collector->listener, now_ns, hosts_admit, &collector->hosts);
    outside_drain(collector->outside);
    double fullest = drain_hosts(collector, now_ns);
    reap(collector, now_ns, false);
    if (reports) {
        vector_each (process, &table->rows)
            process_report(table, *process);
        launches_prune(&table->launches, now_ns);
        collector->next_clocks_ns = now_ns + CLOCKS_EVERY_NS;
    }
    if (discovers)
        review(collector);

    if (collector->sleepers && now_ns >= sleepers_due_ns(collector->sleepers))
        sample_sleepers(collector);
    if (file_pool_prune(table->files, now_ns))
        aggregator_flush(table->aggregator, true);
    if (!is_thorough) {
        outside_look_around(collector->outside, now_ns);
        if (!collector->cadence.is_idle || !cadence_dozes(&collector->cadence))
            pacing_look(&collector->pacing, table, outside_traces(collector->outside), now_ns);
    }
    struct outside *adopter = collector->adopts ? collector->outside : NULL;
    plan_next_look(collector, fullest, !is_thorough && discover_launches(table, adopter, now_ns));
}

/* Before a profile is written. Launches since the given time may still join. */
static void settle(struct collector *collector, int64_t before_ns)
{
    sweep(collector, 0, true);
    note_missing(&collector->table, before_ns, collector->adopts);
    review(collector); /* again, now that the missing are known by name */
    if (collector->sleepers)
        sleepers_flush(collector->sleepers);
    vector_each (host, &collector->hosts.list)
        if ((*host)->owner && (*host)->reader.ring.control->has_exited)
            aggregator_end_threads(collector->table.aggregator, (*host)->image,
                                   (*host)->owner->reported.account);
}

static size_t count_hosts(const struct collector *collector)
{
    size_t count = 0;
    vector_each (host, &collector->hosts.list)
        count += (*host)->owner != NULL;
    return count;
}

static void answer_request(struct collector *collector, struct host *host)
{
    struct write_record *request = host->request;
    /* A daemon that is left alone ends the recording, as the root would have. */
    if (host->peer.pid == collector->table.root_pid || count_hosts(collector) == 1)
        collector->status.is_over |= request->header.flags & WRITE_LAST;
    else
        request->header.flags |= WRITE_INTERIM;
    aggregator_answer(collector->table.aggregator, host->image, request,
                      request_refusal(host, request));
    free(host->request);
    host->request = NULL;
}

static void serve_requests(struct collector *collector, int64_t now_ns)
{
    bool has_request = false, is_final = false, has_tracer = false;
    vector_each (host, &collector->hosts.list) {
        const struct write_record *request = (*host)->request;
        has_request |= request != NULL;
        is_final |= request && !request->path[0] && (*host)->peer.pid == collector->table.root_pid;
        has_tracer |= (*host)->trace.tid != 0;
        (*host)->is_answerable = request != NULL;
    }
    if (has_tracer)
        serve_tracers(collector, now_ns);
    if (!has_request)
        return;
    settle(collector, is_final ? INT64_MAX : now_ns - NEWCOMER_AGE_NS);
    vector_each (host, &collector->hosts.list)
        if ((*host)->is_answerable && (*host)->request)
            answer_request(collector, *host);
}

/* A period's file appears whole, so only a recording without periods has checkpoints. */
static void write_if_due(struct collector *collector, int64_t now_ns)
{
    int64_t every_ns = collector->every_ns, elapsed_ns = now_ns - collector->period_start_ns;
    if (every_ns && elapsed_ns >= every_ns) {
        settle(collector, now_ns - NEWCOMER_AGE_NS);
        collector->table.launches.first_missing[0] = '\0';
        collector->period_start_ns += elapsed_ns / every_ns * every_ns;
        aggregator_end_period(collector->table.aggregator, collector->period_start_ns);
    } else if (now_ns >= collector->next_checkpoint_ns) {
        if (!every_ns)
            aggregator_checkpoint(collector->table.aggregator);
        collector->next_checkpoint_ns = now_ns + CHECKPOINT_EVERY_NS;
    }
}

static int64_t next_deadline_ns(const struct collector *collector)
{
    int64_t due_ns = collector->sleepers ? sleepers_due_ns(collector->sleepers) : INT64_MAX;
    int64_t duration_ns = collector->table.sampling->duration_ns;
    if (!cadence_dozes(&collector->cadence))
        due_ns = MIN(due_ns, collector->next_clocks_ns);
    if (duration_ns)
        due_ns = MIN(due_ns, collector->start_ns + duration_ns);
    return collector->every_ns ? MIN(due_ns, collector->period_start_ns + collector->every_ns)
                               : due_ns;
}

struct collector_status collector_step(struct collector *collector)
{
    int64_t rest_ms = (next_deadline_ns(collector) - clock_ns(CLOCK_MONOTONIC)) / NS_PER_MS + 1;
    int64_t wait_ms = MIN(collector->cadence.wait_ms, MAX(rest_ms, SHORTEST_WAIT_MS));
    sweep(collector, (int)wait_ms, false);
    serve_requests(collector, clock_ns(CLOCK_MONOTONIC));

    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t duration_ns = collector->table.sampling->duration_ns;
    collector->status.is_over |= duration_ns && now_ns - collector->start_ns >= duration_ns;
    if (!collector->status.is_over)
        write_if_due(collector, now_ns);
    aggregator_flush(collector->table.aggregator, false);

    collector->status.processes = collector->table.rows.count;
    if (collector->status.processes)
        collector->last_company_ns = now_ns;
    collector->status.is_deserted = now_ns - collector->last_company_ns > LINGER_NS;
    return collector->status;
}

void collector_write(struct collector *collector)
{
    settle(collector, clock_ns(CLOCK_MONOTONIC) - NEWCOMER_AGE_NS);
    aggregator_write(collector->table.aggregator);
}

void collector_set_total(struct collector *collector, int64_t cpu_ns)
{
    struct process_table *table = &collector->table;
    if (table->sees_all)
        aggregator_report(table->aggregator,
                          &(struct process_report){++table->last_account, .children_ns = cpu_ns});
    collector->awaits_total = false;
}

void collector_add_note(struct collector *collector, const char *note)
{
    aggregator_add_note(collector->table.aggregator, "%s", note);
}

void collector_add_figure(struct collector *collector, enum figure_kind kind, int64_t value)
{
    if (value > 0)
        aggregator_add_figure(collector->table.aggregator, (struct figure){kind, 0, (double)value});
}

struct profile *collector_finish(struct collector *collector, bool name_survivors,
                                 struct recording_counts *counts)
{
    struct process_table *table = &collector->table;
    collector->hosts.may_use_perf = false;
    outside_stop(collector->outside);
    bool is_cut_short = table->rows.count && !collector->status.root_has_ended;
    settle(collector, is_cut_short ? clock_ns(CLOCK_MONOTONIC) - NEWCOMER_AGE_NS : INT64_MAX);
    if (collector->listens)
        listener_close(&collector->listener);
    if (name_survivors && !collector->status.is_over)
        note_survivors(table);
    while (table->rows.count) /* a last look at a ring may find a guest */
        reap(collector, clock_ns(CLOCK_MONOTONIC), true);
    hosts_prune(&collector->hosts, INT64_MAX);
    pacing_free(&collector->pacing);
    outside_free(collector->outside);
    if (collector->sleepers)
        sleepers_free(collector->sleepers);
    process_table_free(table);
    struct profile *profile = aggregator_finish(table->aggregator, counts);
    counts->lost_samples = table->lost_samples;

    close(table->epoll_fd);
    vector_free(&collector->hosts.list);
    vector_free(&collector->hosts.record);
    free(collector);
    return profile;
}
