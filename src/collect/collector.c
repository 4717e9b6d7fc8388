#include "collect/collector.h"

#include "attach/target.h"
#include "collect/actions.h"
#include "collect/cadence.h"
#include "collect/pacing.h"
#include "collect/requests.h"
#include "collect/sources/agents.h"
#include "collect/sources/child_counts.h"
#include "collect/sources/discovery.h"
#include "collect/sources/loops.h"
#include "collect/sources/orphans.h"
#include "collect/sources/perf/arming.h"
#include "collect/sources/perf/perf_rate.h"
#include "collect/sources/perf/perf_rest.h"
#include "collect/sources/perf/perf_ticks.h"
#include "collect/sources/perf/tracking.h"
#include "collect/sources/ring/host_threads.h"
#include "collect/sources/ring/hosts.h"
#include "collect/sources/sleepers.h"
#include "collect/sources/tasks/tasks.h"
#include "collect/sources/traced.h"
#include "collect/sources/unseen_loops.h"
#include "util/clock.h"
#include "util/limits.h"

#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#define CLOCKS_EVERY_NS (100 * NS_PER_MS)
#define ORPHANS_EVERY_NS (20 * NS_PER_MS)
#define CHECKPOINT_EVERY_NS NS_PER_S
/* A daemon may join a moment after the last process that we knew has ended. */
#define LINGER_NS (500 * NS_PER_MS)
/* The first perf event can take longer to open than a brief program takes to run. */
#define PERF_DELAY_NS (4 * NS_PER_MS)
#define LEAST_AGE_FOR_PERF_NS NS_PER_MS /* many programs end before its first tick would come */

/* Up to this age a program may still join, or be sampled from outside. */
#define NEWCOMER_AGE_NS (200 * NS_PER_MS)

enum {
    /* A clock cannot be read once its process has been waited for, so a few are read every time. */
    MAX_CLOSELY_WATCHED = 16,
    DISCOVERY_COST_RATIO = 1000, /* so going through /proc takes 0.1% of a core at most */
    BACKED_OFF_COST_RATIO = 20000,
    LOOK_COST_RATIO = 200, /* so looking for what no record tells takes 0.5% of a core at most */
};

struct collector {
    struct sources sources;
    struct hosts hosts;
    struct pacing pacing;
    struct orphans orphans;
    struct child_counts *child_counts;
    struct listener listener;
    struct session_key key; /* if it listens */
    pid_t root_pid;
    bool listens, root_is_shell;
    bool awaits_total; /* the root's parent, which is this process, has yet to wait for it */
    bool has_news;     /* a process has ended since the last discovery */
    struct cadence cadence;
    int64_t start_ns, next_clocks_ns, discovered_ns, discovery_cost_ns, next_look_ns,
        next_checkpoint_ns, last_company_ns;
    int64_t every_ns, period_start_ns;
    int64_t next_orphans_ns, swept_ns;
    bool may_have_orphans; /* that the last look for them was too early to see */
    struct collector_status status;
};

static struct collector *create(const struct collector_settings *settings, bool attaches)
{
    raise_own_limits();
    struct collector *collector = xcalloc(1, sizeof *collector);
    struct sources *sources = &collector->sources;
    const struct sampling_options *sampling = settings->aggregation.sampling;
    sources_init(sources, (struct tree_settings){.sampling = sampling,
                                                 .root_pid = settings->root_pid,
                                                 .preloads = settings->key,
                                                 .injects_agents = attaches});
    collector->hosts.sources = sources;
    collector->child_counts = child_counts_new(sources);
    collector->root_pid = settings->root_pid;
    collector->root_is_shell = settings->root_is_shell;
    collector->every_ns = settings->aggregation.outputs->continuous.every_ns;
    collector->cadence.wait_ms = SHORTEST_WAIT_MS;
    if (settings->wake_fd >= 0)
        epoll_ctl(sources->epoll_fd, EPOLL_CTL_ADD, settings->wake_fd,
                  &(struct epoll_event){.events = EPOLLIN});
    struct error why;
    if (policy_uses_library(sampling) && policy_wants_perf_ticks(sampling) &&
        perf_ticks_init(&why) < 0)
        REPORT(sources, ON_PERF_TICKS_DENIED, NULL, .text = why.message);
    return collector;
}

static void begin_recording(struct collector *collector, const struct collector_settings *settings)
{
    struct sources *sources = &collector->sources;
    sources_connect(sources, aggregator_start(&settings->aggregation));
    if (sources->sampling->events.ticked == EVENT_WALL)
        collector->sources.sleepers = sleepers_new(sources);
    if (events_include(&sources->sampling->events, EVENT_AWAIT))
        sources->tasks = tasks_new(sources);
    collector->start_ns = collector->period_start_ns = collector->last_company_ns =
        clock_ns(CLOCK_MONOTONIC);
    collector->next_clocks_ns = collector->start_ns + CLOCKS_EVERY_NS;
    collector->next_orphans_ns = collector->start_ns + ORPHANS_EVERY_NS;
    collector->next_checkpoint_ns = collector->start_ns + CHECKPOINT_EVERY_NS / 2;
}

static void listen_for_hosts(struct collector *collector, int fd, const struct session_key *key)
{
    listener_init(&collector->listener, fd, collector->sources.epoll_fd, key,
                  collector->sources.files);
    collector->hosts.listener = &collector->listener;
    collector->key = *key;
    collector->listens = true;
}

struct tracer *collector_catch_exec(const struct sampling_options *sampling, pid_t pid)
{
    return policy_holds_static_command(sampling) ? traced_catch_exec(sampling, pid) : NULL;
}

static void arm_held_command(struct sources *sources, const struct process *root,
                             struct tracer *hold)
{
    traced_hold(root, hold);
    actions_probe_outside(sources, NULL, sources->sampling->engine != ENGINE_TIMER);
    if (policy_arms_held_command(&sources->tree->permissions)) {
        discover_launch(sources, (pid_t)root->pid, false);
        actions_run(sources);
    }
    traced_end_hold(sources, root);
}

static void add_command(struct collector *collector, const struct collector_settings *settings)
{
    struct sources *sources = &collector->sources;
    if (settings->perf) {
        perf_connect(sources, settings->perf);
        aggregator_note_perf(sources->aggregator);
        actions_probe_outside(sources, NULL, false);
    }
    const struct process *root =
        REPORT(sources, ON_COMMAND_STARTED, NULL, .pid = settings->root_pid,
               .text = lbasename(settings->root_program), .has_perf = settings->perf);
    notes_look_for_go(&sources->notes, sources->tree, settings->root_program);
    if (settings->perf)
        sources_add_remote(sources, root, NULL);
    if (settings->root_hold)
        arm_held_command(sources, root, settings->root_hold);
    collector->awaits_total = true;
    collector->orphans.inherit_key = settings->key;
}

struct collector *collector_new(const struct collector_settings *settings)
{
    struct collector *collector = create(settings, false);
    begin_recording(collector, settings);
    if (settings->key)
        listen_for_hosts(collector, settings->listen_fd, settings->key);
    if (settings->root_program)
        add_command(collector, settings);
    return collector;
}

static bool is_calm(const struct collector *collector)
{
    const struct sources *sources = &collector->sources;
    if (!sources->tree->rows.count || sources->sleepers || sources->tasks ||
        file_pool_has_idle(sources->files) ||
        events_first_hooked(&sources->sampling->events) != EVENT_NONE)
        return false;
    vector_each (process, &sources->tree->rows)
        if ((*process)->state != PROCESS_HOST || (*process)->left_at_ns)
            return false;
    return true;
}

static void plan_next_sweep(struct collector *collector, double fullest, bool expects_launch)
{
    struct hosts *hosts = &collector->hosts;
    bool had_backed_off = cadence_has_backed_off(&collector->cadence);
    struct look look = {fullest, hosts->has_thread_for_perf, expects_launch, is_calm(collector)};
    /* Samples from outside have a rate of their own, and their rings wake us before they fill. */
    const struct perf_source *perf = collector->sources.perf;
    bool follows_perf = perf && !hosts->list.count && !look.is_calm;
    cadence_adapt(&collector->cadence, follows_perf ? &perf->rate : &collector->sources.rate, look);
    hosts->has_thread_for_perf = false;
    bool has_backed_off = cadence_has_backed_off(&collector->cadence);
    if (has_backed_off || had_backed_off)
        vector_each (host, &hosts->list)
            (*host)->reader.ring.control->long_wait_ms =
                has_backed_off ? collector->cadence.wait_ms : 0;
}

static void sample_sleepers(struct collector *collector)
{
    const struct process *root = tree_find(collector->sources.tree, collector->root_pid);
    bool is_our_shell = root && collector->root_is_shell && !root->execs;
    sleepers_sample(collector->sources.sleepers, is_our_shell ? root : NULL);
}

static void admit(void *data, const struct arrival *arrival)
{
    struct collector *collector = data;
    outside_drain(&collector->sources); /* perf's records may tell of the host's fork and exec */
    hosts_admit(&collector->hosts, arrival);
    if (collector->sources.rate.falls)
        cadence_count_arrival(&collector->cadence, clock_ns(CLOCK_MONOTONIC));
    actions_run(&collector->sources);
}

static void serve_tracers(struct collector *collector, int64_t now_ns)
{
    /* A child that was forked just before the request may have joined since. */
    listener_hear(&collector->listener, now_ns);
    listener_admit(&collector->listener, admit, collector);
    vector_each (host, &collector->hosts.list)
        if ((*host)->trace.tid)
            request_serve_trace(*host, now_ns);
    collector->cadence.wait_ms = SHORTEST_WAIT_MS;
}

/* Removes the rows of the processes that have ended, or all rows; children before their parents. */
static void reap(struct collector *collector, int64_t now_ns, bool all)
{
    struct sources *sources = &collector->sources;
    for (size_t i = sources->tree->rows.count; i-- > 0;) {
        const struct process *process = sources->tree->rows.items[i];
        if (!process->has_ended && !all)
            continue;
        collector->status.root_has_ended |= (pid_t)process->pid == collector->root_pid;
        sources_read_clock(sources, process, now_ns);
        unseen_loops_note(sources, process);
        host_release(process, now_ns);
        traced_forget(sources, process);
        agents_forget(process);
        if (process->has_ended)
            child_counts_close(collector->child_counts, process);
        sources_remove(sources, process);
        collector->has_news = true;
    }
    hosts_prune(&collector->hosts, now_ns);
}

static void read_clocks(struct collector *collector, int64_t now_ns, bool all)
{
    struct sources *sources = &collector->sources;
    bool are_few = sources->tree->rows.count <= MAX_CLOSELY_WATCHED;
    vector_each (process, &sources->tree->rows)
        if (are_few || (*process)->has_ended)
            child_counts_read(collector->child_counts, *process);
    if (all || are_few)
        vector_each (process, &sources->tree->rows)
            if (all || (*process)->state != PROCESS_HOST)
                sources_read_clock(sources, *process, now_ns);
}

static void discover(struct collector *collector, int64_t now_ns)
{
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (collector->sources.tree->counts_children)
        discover_all(&collector->sources);
    vector_each (process, &collector->sources.tree->rows) {
        child_counts_look_at_zombies(collector->child_counts, *process);
        if (now_ns - (*process)->facts.since_ns >= NEWCOMER_AGE_NS) /* a newcomer may yet join */
            child_counts_check(collector->child_counts, *process);
    }
    perf_tidy(&collector->sources);
    notes_look_for_go(&collector->sources.notes, collector->sources.tree, NULL);
    collector->discovery_cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    collector->discovered_ns = now_ns;
    collector->has_news = false;
}

/* The time of an exit is seen only in a parent's count, and is placed at the next discovery. */
static bool is_discovery_due(const struct collector *collector, int64_t now_ns)
{
    bool is_quiet = cadence_has_backed_off(&collector->cadence) && !collector->has_news;
    return now_ns - collector->discovered_ns >=
           collector->discovery_cost_ns * (is_quiet ? BACKED_OFF_COST_RATIO : DISCOVERY_COST_RATIO);
}

static void review(struct collector *collector)
{
    const struct sources *sources = &collector->sources;
    const struct tree *tree = sources->tree;
    if (collector->awaits_total && collector->status.root_has_ended)
        return;
    const struct perf_source *perf = sources->perf;
    bool uses_count = perf && tree_needs_perf_count(tree);
    aggregator_review(sources->aggregator,
                      uses_count ? perf->retired_count + perf_events_count(&perf->events) : -1,
                      tree_unseen_program(tree));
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

static void drain_agents(struct collector *collector)
{
    struct agents *agents = collector->sources.agents;
    if (!agents)
        return;
    agents_drain(&collector->sources);
    actions_run(&collector->sources);
    if (agents->listen_fd >= 0 && !collector->listens && collector->sources.aggregator)
        listen_for_hosts(collector, agents->listen_fd, &agents->key);
}

/* After a pause there is no telling whether an orphan belongs in the profile. */
static void look_for_orphans(struct collector *collector, int64_t now_ns)
{
    struct sources *sources = &collector->sources;
    bool may_miss_forks =
        tree_may_miss_forks(sources->tree) ||
        (sources->perf && sources->perf->has_lost_records && !sources->tree->perf_outlives_exec);
    collector->may_have_orphans |= may_miss_forks;
    if (!collector->may_have_orphans || now_ns < collector->next_orphans_ns ||
        collector->status.has_paused || sources->sampling->paused)
        return;
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    orphans_find(&collector->orphans, sources, collector->listens ? &collector->key : NULL);
    int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    collector->next_orphans_ns = now_ns + MAX(cost_ns * LOOK_COST_RATIO, ORPHANS_EVERY_NS);
    collector->may_have_orphans = may_miss_forks;
}

static void look_around(struct collector *collector, int64_t now_ns)
{
    struct sources *sources = &collector->sources;
    if (now_ns >= collector->next_look_ns &&
        (sources->tree->has_probed_outside || sources->agents)) {
        int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        REPORT(sources, ON_LOOK_DUE, NULL, .time_ns = now_ns);
        actions_run(sources);
        collector->next_look_ns =
            now_ns + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns) * LOOK_COST_RATIO;
    }
    /* Also with no new samples, since a paced thread may run only between the ticks. */
    pacing_look(&collector->pacing, sources, now_ns);
    look_for_orphans(collector, now_ns);
    perf_follow_rate(sources);
    perf_rest_unused(sources);
    if (options_stall_above_ns(sources->sampling))
        unseen_loops_look(sources, now_ns);
    REPORT(sources, ON_LAUNCHES_DUE, NULL, .time_ns = now_ns);
    actions_run(sources);
    drain_agents(collector);
}

/* Reports the processes that have ended. Returns whether anything else has woken the collector. */
static bool await_news(struct sources *sources, int wait_ms)
{
    struct epoll_event events[256];
    int count = epoll_wait(sources->epoll_fd, events, COUNT_OF(events), wait_ms);
    bool has_other_news = count == COUNT_OF(events);
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            REPORT(sources, ON_ENDED, events[i].data.ptr);
        else
            has_other_news = true;
    }
    return has_other_news;
}

/* One round over every source. Now and then, and if thorough, it reports every process's time.
 * Counts of children come before clocks, and clocks before samples, so that nothing counts twice.
 */
static void sweep(struct collector *collector, int wait_ms, bool is_thorough)
{
    struct sources *sources = &collector->sources;
    bool may_have_caller = await_news(sources, wait_ms);
    int64_t now_ns = collector->swept_ns = clock_ns(CLOCK_MONOTONIC);
    bool reports = is_thorough || now_ns >= collector->next_clocks_ns;
    bool discovers = is_thorough || (reports && is_discovery_due(collector, now_ns));
    if (discovers)
        discover(collector, now_ns);
    read_clocks(collector, now_ns, reports);
    if (collector->listens && (may_have_caller || is_thorough ||
                               (reports && !cadence_has_backed_off(&collector->cadence))))
        listener_hear(&collector->listener, now_ns);
    listener_admit(&collector->listener, admit, collector);
    outside_drain(sources);
    double fullest = drain_hosts(collector, now_ns);
    reap(collector, now_ns, false);
    listener_admit(&collector->listener, admit, collector); /* those heard in search of a file */
    actions_run(sources);
    if (reports) {
        REPORT(sources, ON_REPORTS_DUE, NULL);
        orphans_name_strays(&collector->orphans, sources);
        collector->next_clocks_ns = now_ns + CLOCKS_EVERY_NS;
    }
    if (discovers)
        review(collector);

    if (sources->sleepers)
        sleepers_drop_ended(sources->sleepers);
    if (sources->sleepers && (is_thorough || now_ns >= sleepers_due_ns(sources->sleepers)))
        sample_sleepers(collector);
    if (sources->tasks && (is_thorough || now_ns >= tasks_due_ns(sources->tasks)))
        tasks_sample(sources->tasks);
    if (file_pool_prune(sources->files, now_ns))
        aggregator_flush(sources->aggregator, true);
    if (!is_thorough)
        look_around(collector, now_ns);
    plan_next_sweep(collector, fullest,
                    !is_thorough && launches_have_young(&sources->tree->launches, now_ns));
}

/* Brings the aggregator up to date before a profile is written. A program that was launched after
 * the given time may still join, and does not count as missing. */
static void settle(struct collector *collector, int64_t before_ns)
{
    struct sources *sources = &collector->sources;
    sweep(collector, 0, true);
    REPORT(sources, ON_SETTLING, NULL, .ns = before_ns);
    notes_name_missing(&sources->notes, sources->tree);
    child_counts_note_doubt(collector->child_counts);
    vector_each (process, &sources->tree->rows)
        unseen_loops_note(sources, *process);
    if (sources->tasks)
        tasks_note_coarseness(sources->tasks);
    review(collector); /* again, now that the missing programs are known by name */
    if (collector->sources.sleepers)
        sleepers_flush(collector->sources.sleepers);
    vector_each (host, &collector->hosts.list)
        if ((*host)->owner && (*host)->reader.ring.control->has_exited)
            aggregator_end_threads(sources->aggregator, (*host)->image,
                                   process_account((*host)->owner));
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
    if (host->peer.pid == collector->root_pid || count_hosts(collector) == 1)
        collector->status.is_over |= request->header.flags & WRITE_LAST;
    else
        request->header.flags |= WRITE_INTERIM;
    aggregator_answer(collector->sources.aggregator, host->image, request,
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
        is_final |= request && !request->path[0] && (*host)->peer.pid == collector->root_pid;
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
        collector->period_start_ns += elapsed_ns / every_ns * every_ns;
        aggregator_end_period(collector->sources.aggregator, collector->period_start_ns);
    } else if (now_ns >= collector->next_checkpoint_ns) {
        if (!every_ns)
            aggregator_checkpoint(collector->sources.aggregator);
        collector->next_checkpoint_ns = now_ns + CHECKPOINT_EVERY_NS;
    }
}

static int64_t next_deadline_ns(const struct collector *collector)
{
    int64_t due_ns =
        collector->sources.sleepers ? sleepers_due_ns(collector->sources.sleepers) : INT64_MAX;
    int64_t duration_ns = collector->sources.sampling->duration_ns;
    if (collector->sources.tasks)
        due_ns = MIN(due_ns, tasks_due_ns(collector->sources.tasks));
    vector_each (host, &collector->hosts.list) {
        if ((*host)->loops && (*host)->owner)
            due_ns = MIN(due_ns, loops_due_ns((*host)->loops));
        if ((*host)->perf_due_ns > collector->swept_ns)
            due_ns = MIN(due_ns, (*host)->perf_due_ns);
    }
    if (!cadence_has_backed_off(&collector->cadence))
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
    int deaf_ms = cadence_deaf_ms(&collector->cadence, clock_ns(CLOCK_MONOTONIC));
    if (deaf_ms)
        poll(NULL, 0, (int)MIN(wait_ms, deaf_ms));
    sweep(collector, deaf_ms ? 0 : (int)wait_ms, false);
    serve_requests(collector, clock_ns(CLOCK_MONOTONIC));

    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t duration_ns = collector->sources.sampling->duration_ns;
    collector->status.is_over |= duration_ns && now_ns - collector->start_ns >= duration_ns;
    if (!collector->status.is_over)
        write_if_due(collector, now_ns);
    aggregator_flush(collector->sources.aggregator, false);

    collector->status.processes = collector->sources.tree->rows.count;
    if (collector->status.processes)
        collector->last_company_ns = now_ns;
    collector->status.is_deserted = now_ns - collector->last_company_ns > LINGER_NS;
    return collector->status;
}

void collector_write(struct collector *collector)
{
    settle(collector, clock_ns(CLOCK_MONOTONIC) - NEWCOMER_AGE_NS);
    aggregator_write(collector->sources.aggregator);
}

void collector_set_total(struct collector *collector, int64_t cpu_ns)
{
    REPORT(&collector->sources, ON_TOTAL, NULL, .ns = cpu_ns);
    collector->awaits_total = false;
}

void collector_add_figure(struct collector *collector, enum figure_kind kind, int64_t value)
{
    if (value > 0)
        aggregator_add_figure(collector->sources.aggregator,
                              (struct figure){kind, 0, (double)value});
}

/* A command's last act may be to start a daemon. The search is spared if all programs have joined,
 * since each did so before its first fork. Only a settled tree knows that. */
static void look_last_for_orphans(struct collector *collector)
{
    const struct tree *tree = collector->sources.tree;
    if (!tree->has_probed_outside && !tree_may_miss_forks(tree))
        return;
    size_t known = tree->rows.count;
    collector->next_orphans_ns = 0;
    look_for_orphans(collector, clock_ns(CLOCK_MONOTONIC));
    if (tree->rows.count > known || collector->orphans.strays.count)
        sweep(collector, 0, true);
}

static char *note_survivors(struct collector *collector)
{
    size_t count;
    char *list = notes_list_survivors(collector->sources.tree, &count);
    if (list)
        aggregator_add_note(collector->sources.aggregator,
                            "Still running, and no longer sampled: %s. --duration follows "
                            "processes that outlive the command.",
                            list);
    collector_add_figure(collector, FIGURE_SURVIVORS, (int64_t)count);
    return list;
}

struct profile *collector_finish(struct collector *collector, char **survivors,
                                 struct recording_counts *counts)
{
    struct sources *sources = &collector->sources;
    REPORT(sources, ON_FINISHING, NULL);
    if (sources->agents)
        agents_close(sources);
    if (sources->perf)
        perf_events_disable(&sources->perf->events);
    traced_stop_all(sources);
    bool is_cut_short = sources->tree->rows.count && !collector->status.root_has_ended;
    settle(collector, is_cut_short ? clock_ns(CLOCK_MONOTONIC) - NEWCOMER_AGE_NS : INT64_MAX);
    look_last_for_orphans(collector);
    if (collector->listens)
        listener_close(&collector->listener);
    if (survivors)
        *survivors = collector->status.is_over ? NULL : note_survivors(collector);
    while (sources->tree->rows.count) /* a last look at a ring may find a guest */
        reap(collector, clock_ns(CLOCK_MONOTONIC), true);
    hosts_prune(&collector->hosts, INT64_MAX);
    pacing_free(&collector->pacing);
    vector_free(&collector->orphans.strays);
    child_counts_free(collector->child_counts);
    if (sources->perf)
        perf_source_close(sources->perf);
    if (collector->sources.sleepers)
        sleepers_free(collector->sources.sleepers);
    if (sources->tasks)
        tasks_free(sources->tasks);
    sources_free(sources);
    struct profile *profile = aggregator_finish(sources->aggregator, counts);
    counts->lost_samples = sources->lost_samples;

    vector_free(&collector->hosts.list);
    vector_free(&collector->hosts.record);
    free(collector);
    return profile;
}

static bool has_agents_to_come(const struct tree *tree)
{
    return tree_count_attaching(tree, AGENT_SEARCHING) || tree_count_attaching(tree, AGENT_LOADING);
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) > 0;
}

/* Loading an agent takes a while, and nothing is recorded meanwhile. So the recording begins when
 * the first agent is in, and the other processes are sampled from then. */
static void await_first_agent(struct collector *collector, int wake_fd)
{
    struct sources *sources = &collector->sources;
    actions_run(sources);
    drain_agents(collector);
    while (has_agents_to_come(sources->tree) && !sources->agents->outcomes &&
           !is_readable(wake_fd)) {
        poll((struct pollfd[]){{sources->agents->epoll_fd, POLLIN, 0}, {wake_fd, POLLIN, 0}}, 2,
             -1);
        drain_agents(collector);
    }
}

/* A turn that begins before its thread's poll has been found could not be told from other work. */
static void await_earlier_polls(struct collector *collector)
{
    enum { MAX_LOOKS = 200 };
    bool is_seeking = options_stall_above_ns(collector->sources.sampling);
    for (int look = 0; is_seeking && look < MAX_LOOKS; look++) {
        sweep(collector, look ? 1 : 0, look == 0);
        is_seeking = false;
        vector_each (host, &collector->hosts.list)
            is_seeking |= (*host)->owner && loops_seek_earlier_polls((*host)->loops);
    }
}

struct collector *collector_attach(const struct collector_settings *settings, const pid_t *pids,
                                   size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct target target;
        if (target_open(&target, pids[i], error) < 0)
            return NULL;
        target_close(&target);
    }
    struct collector *collector = create(settings, true);
    struct sources *sources = &collector->sources;
    const struct tree *tree = sources->tree;
    agents_open(sources);
    discover_attached(sources, pids, count);
    await_first_agent(collector, settings->wake_fd);

    begin_recording(collector, settings);
    /* Children come first, since one that starts after its parent is armed inherits the events. */
    for (size_t i = tree->rows.count; i-- > 0;) {
        sources_read_clock(sources, tree->rows.items[i], 0);
        REPORT(sources, ON_RECORDING_BEGAN, tree->rows.items[i]);
        actions_run(sources);
        child_counts_read(collector->child_counts, tree->rows.items[i]);
    }
    drain_agents(collector);
    while (has_agents_to_come(tree) && !is_readable(settings->wake_fd)) {
        sweep(collector, collector->cadence.wait_ms, false);
        aggregator_flush(sources->aggregator, false);
    }
    await_earlier_polls(collector);
    collector->start_ns = clock_ns(CLOCK_MONOTONIC); /* every process gets the whole duration */
    if (tree_check_attached(tree, error) == 0)
        return collector;
    /* Even this collector must finish, since only it can tell the agents to stop. */
    outputs_free(settings->aggregation.outputs);
    profile_free(collector_finish(collector, NULL, &(struct recording_counts){0}));
    return NULL;
}
