/* Seeded histories of an imagined machine, on which the tree, the policy and the accountant must
 * account for every nanosecond. The sources are imagined too: as the real ones do, they tell of
 * things late, out of order, or not at all. */
#include "suite.h"

#include "collect/tree/tree.h"
#include "common/macros.h"
#include "trace/hazards.h"
#include "wire/records.h"
#include "wire/ring.h"

const char suite_name[] = "simulation";

enum { FIRST_PID = 100, PIDS = 32, MAX_TASKS = 12, DEEDS = 2500, LEAST_EVENTS = 1000000 };

/* Check's own assertions are too slow for millions of uses. */
#define REQUIRE(condition) \
    ((condition) ? (void)0 : (void)ck_abort_msg("seed %d: %s", world.first_seed, #condition))

enum program { STATIC, DYNAMIC, RUNTIME, PROGRAM_COUNT };

struct host {
    struct process_event hello, clocks;
    const struct process *owner;
    VECTOR(struct process_event) records; /* ON_COUNTED stands for a sample */
    bool is_in_use;
};

/* A process as the kernel knows it. Its place in the array is its pid. */
struct task {
    enum { FREE, RUNNING, ZOMBIE, GONE } life; /* a pid that is GONE may still be in the records */
    uint64_t serial;
    struct task *parent;
    enum program program;
    int64_t cpu_ns, children_ns, started_ns;
    unsigned hazards;
    bool refuses; /* whatever is tried on it */
    bool has_paused, is_guest, left_cleanly;
    struct host *host;
    bool has_watcher, has_sampler, sampler_lasts;
    enum method tracing;
    bool awaits_search, awaits_agent;
};

struct process_handles {
    uint64_t serial; /* of the task that its pidfd stands for, or 0 */
    struct host *host;
};

struct perf_record {
    enum { FORK, EXEC, SAMPLE, LOSS } kind;
    pid_t pid, parent_pid;
    int64_t ns, time_ns;
};

static struct {
    int first_seed;
    uint64_t seed, serial;
    struct options options;
    struct permissions may;
    bool attaches, sees_by_perf_alone;
    struct tree tree;
    struct accountant *accountant;
    action_list waiting;
    struct task tasks[PIDS];
    size_t task_count;
    VECTOR(struct host *) hosts; /* in the order of their hellos */
    VECTOR(struct perf_record) perf;
    int64_t now_ns, spent_ns, dropped_ns, perf_count_ns;
    int64_t sampled_ns, lost_ns, unsampled_ns;
} world;

/* Over all histories, to show that they reach what they are meant to. */
static struct {
    uint64_t events, reused_pids, methods[METHOD_TRACING + 1], late_agents;
} seen;

#define tasks_each(one) for (struct task * (one) = world.tasks; (one) < world.tasks + PIDS; (one)++)
#define TELL(event_kind, subject, ...) \
    tell((struct process_event){.kind = (event_kind), .process = (subject), __VA_ARGS__})

static int64_t below(int64_t count)
{
    return (int64_t)(next_random(&world.seed) % count);
}

static pid_t pid_of(const struct task *task)
{
    return task ? FIRST_PID + (pid_t)(task - world.tasks) : 1;
}

static struct task *task_at(pid_t pid)
{
    return &world.tasks[pid - FIRST_PID];
}

static bool is_in_proc(const struct task *task)
{
    return task->life == RUNNING || task->life == ZOMBIE;
}

static const struct process *row_of(const struct task *task)
{
    return tree_find(&world.tree, pid_of(task));
}

static const struct process *find_ancestor(const struct task *task)
{
    while (is_in_proc(task) && (task = task->parent))
        if (row_of(task) && !row_of(task)->has_ended)
            return row_of(task);
    return NULL;
}

/* The imagined sources. */

static const struct process *tell(struct process_event event)
{
    action_list actions = {0};
    event.time_ns = ++world.now_ns;
    seen.events++;
    const struct process *result = tree_apply(&world.tree, &event, &actions);
    vector_each (action, &actions) {
        const struct process *process = action->process;
        const struct task *task = process ? task_at((pid_t)process->pid) : NULL;
        if (action->kind == ACTION_REPORT)
            accountant_report(world.accountant, &action->report);
        else if (!task || action->kind > ACTION_FIND_PARENT)
            vector_push(&world.waiting, *action);
        else if (action->kind == ACTION_EXPLAIN)
            seen.methods[process->choice.method]++;
        else if (action->kind == ACTION_FIND_PARENT)
            TELL(ON_PARENT_FOUND, process, .parent = {find_ancestor(task), task->life == RUNNING});
        else if (is_in_proc(task))
            process->handles->serial = task->serial;
        else if (!process->is_watched)
            TELL(ON_ENDED, process);
    }
    vector_free(&actions);
    return result;
}

static void read_clock(const struct process *process)
{
    const struct task *task = task_at((pid_t)process->pid);
    TELL(ON_CLOCK, process, .ns = is_in_proc(task) ? task->cpu_ns : -1);
}

static void sample(const struct process *process, int64_t ns)
{
    world.sampled_ns += accountant_explain(world.accountant, process_account(process), ns);
}

static void drain_perf(void)
{
    vector_each (record, &world.perf) {
        const struct process *process = row_of(task_at(record->pid));
        const struct process *parent =
            record->kind == FORK ? row_of(task_at(record->parent_pid)) : 0;
        if (parent && parent->is_watched)
            TELL(ON_FORK, parent, .pid = record->pid);
        if (record->kind == SAMPLE && process && !process->is_watched)
            TELL(ON_PERF_SAMPLE, process);
        if (!process || !process->is_watched)
            continue;
        if (record->kind == EXEC)
            TELL(ON_EXEC_RECORDED, process, .text = "recorded");
        if (!process_takes_perf_sample(process, record->time_ns))
            continue;
        if (record->kind == SAMPLE)
            sample(process, record->ns);
        if (record->kind == LOSS)
            TELL(ON_LOSS, process, .ns = record->ns);
    }
    world.perf.count = 0;
}

static void drain_host(struct host *host)
{
    host->clocks.process = host->owner;
    tell(host->clocks);
    vector_each (record, &host->records) {
        record->process = host->owner;
        if (record->kind == ON_COUNTED)
            sample(host->owner, record->ns);
        else
            tell(*record);
    }
    host->records.count = 0;
}

static void release_host(const struct process *process)
{
    struct host *host = process->handles->host;
    if (!host)
        return;
    drain_host(host);
    host->owner = NULL;
    process->handles->host = NULL;
    host->is_in_use = false;
}

static void end_tracing(struct task *task, enum tracing_end end)
{
    enum method method = task->tracing;
    task->tracing = METHOD_NONE;
    if (method)
        TELL(ON_TRACING_ENDED, row_of(task), .text = "traced", .tracing = {method, end});
}

static void say_hello(struct task *task, uint32_t flags)
{
    struct host *host = task->host = xcalloc(1, sizeof *host);
    host->hello = (struct process_event){
        ON_HELLO, .pid = pid_of(task), .text = "host",
        .hello = {pid_of(task), pid_of(task->parent), flags, task->cpu_ns, task->children_ns}};
    host->clocks.kind = ON_RING_CLOCKS;
    host->is_in_use = true;
    vector_push(&world.hosts, host);
}

static const struct process *find_row(const struct task *task)
{
    const struct process *parent = row_of(task) ? NULL : find_ancestor(task);
    return parent && task->life == RUNNING
               ? TELL(ON_FOUND, parent, .pid = pid_of(task), .found.own_pid = pid_of(task))
               : row_of(task);
}

static void start_tracing(const struct process *process, struct task *task, enum method method)
{
    REQUIRE(!world.may.tracing.is_denied && !task->awaits_agent && !process->is_debugged);
    REQUIRE(!(task->hazards & (TRACE_HAZARD_SECCOMP | TRACE_HAZARD_SANITIZER)));
    REQUIRE(method == METHOD_TRACING || !(task->hazards & TRACE_HAZARD_WAKEUPS));
    end_tracing(task, TRACING_DONE);
    read_clock(process);
    if (task->life != RUNNING || task->refuses) {
        TELL(ON_REFUSED, process, .text = task->refuses ? "refused" : NULL, .method = method);
        return;
    }
    task->tracing = method;
    TELL(ON_STARTED, process, .method = method);
}

static void start_perf(const struct process *process, struct task *task)
{
    REQUIRE(!world.may.perf_samples.is_denied);
    bool had_event = process->has_perf;
    read_clock(process);
    TELL(ON_ARMING, process);
    if (!had_event && (task->life != RUNNING || (task->refuses && !world.attaches))) {
        TELL(ON_REFUSED, process, .text = task->refuses ? "refused" : NULL, .method = METHOD_PERF);
        return;
    }
    task->has_watcher = task->has_sampler = true;
    task->sampler_lasts = process->perf_outlives_exec;
    TELL(ON_STARTED, process, .method = METHOD_PERF);
}

static void carry_out(const struct action *action)
{
    const struct process *process = action->process;
    struct task *task = task_at(process ? (pid_t)process->pid : action->launch.pid);
    bool is_wanted = process && process->choice.method == action->method;
    if (!process) {
        TELL(ON_LAUNCH_FOUND, find_row(task), .pid = pid_of(task),
             .examined = {task->life == RUNNING, task->program != STATIC, true});
    } else if (action->kind == ACTION_LIST_CHILDREN) {
        tasks_each (child)
            if (child->life == RUNNING && child->parent == task && find_row(child))
                TELL(ON_CHILD_LISTED, row_of(child));
    } else if (action->kind == ACTION_PROBE_OUTSIDE) {
        TELL(ON_OUTSIDE_PROBED, process, .permissions = &world.may);
    } else if (action->kind == ACTION_CHECK_HAZARDS) {
        TELL(ON_HAZARDS, process, .hazards = task->hazards);
    } else if (action->kind == ACTION_MEASURE_GAPS) {
        TELL(ON_PERF_GAPS, process, .gaps = {task->cpu_ns / 2, below(8) ? 0 : task->cpu_ns});
    } else if (action->kind == ACTION_FIND_RUNTIME) {
        task->awaits_search = true;
    } else if (action->kind == ACTION_INJECT_AGENT && is_wanted) {
        bool is_filter_safe =
            !(task->hazards & TRACE_HAZARD_SECCOMP) || world.tree.permissions.uid == 0;
        REQUIRE(!task->tracing && is_filter_safe && !task->host);
        task->awaits_agent = true;
    } else if (action->kind == ACTION_START_PERF && is_wanted) {
        start_perf(process, task);
    } else if (action->kind == ACTION_START_TRACING && is_wanted) {
        start_tracing(process, task, action->method);
    } else if (action->kind == ACTION_STOP_PERF) {
        task->has_sampler = task->sampler_lasts;
    } else if (action->kind == ACTION_STOP_TRACING) {
        end_tracing(task, TRACING_DONE);
    }
}

static void run_actions(void)
{
    action_list actions = world.waiting;
    world.waiting = (action_list){0};
    vector_each (action, &actions) {
        carry_out(action);
        run_actions();
    }
    vector_free(&actions);
}

static void admit_hosts(void)
{
    size_t kept = 0;
    vector_each (entry, &world.hosts) {
        struct host *host = *entry;
        if (!host->is_in_use) {
            vector_free(&host->records);
            free(host);
            continue;
        }
        world.hosts.items[kept++] = host;
        if (host->owner)
            continue;
        const struct process *known =
            tree_find_for_hello(&world.tree, host->hello.pid, host->hello.hello.flags);
        if (known)
            release_host(known);
        host->owner = tell(host->hello);
        host->owner->handles->host = host;
    }
    world.hosts.count = kept;
}

static void drain_agents(void)
{
    tasks_each (task) {
        const struct process *process = row_of(task);
        if (!process || below(3))
            continue;
        if (task->awaits_search) {
            task->awaits_search = false;
            bool is_runtime = task->life == RUNNING && task->program == RUNTIME;
            TELL(ON_RUNTIME, process, .runtime = {is_runtime ? ROUTE_PTRACE : ROUTE_NONE, true});
        } else if (task->awaits_agent && (task->refuses || task->life != RUNNING)) {
            task->awaits_agent = false;
            TELL(ON_REFUSED, process, .text = "refused", .method = METHOD_INJECT_AGENT);
        } else if (task->awaits_agent) {
            task->awaits_agent = false;
            seen.late_agents += !process->is_attaching;
            say_hello(task, HELLO_MIDWAY);
            TELL(ON_STARTED, process, .method = METHOD_INJECT_AGENT);
            admit_hosts();
        }
        run_actions();
    }
}

static void reap(void)
{
    for (size_t i = world.tree.rows.count; i-- > 0;) {
        const struct process *process = world.tree.rows.items[i];
        if (!process->has_ended)
            continue;
        read_clock(process);
        release_host(process);
        size_t kept = 0;
        vector_each (action, &world.waiting)
            if (action->process != process)
                world.waiting.items[kept++] = *action;
        world.waiting.count = kept;
        TELL(ON_DRAINED, process);
    }
}

static void discover(void)
{
    for (size_t i = 0; world.tree.counts_children && i < world.tree.rows.count; i++) {
        const struct process *process = world.tree.rows.items[i];
        const struct task *task = task_at((pid_t)process->pid);
        TELL(ON_CHILDREN_CLOCK, process, .ns = is_in_proc(task) ? task->children_ns : 0);
        tasks_each (child)
            if (child->parent == task && child->life == RUNNING &&
                find_row(child)->parent != process)
                TELL(ON_PARENT_FOUND, row_of(child), .parent = {process, true});
    }
}

static void review(void)
{
    accountant_review(world.accountant, world.now_ns,
                      tree_needs_perf_count(&world.tree) ? world.perf_count_ns : -1, "unseen");
}

/* The steps come in the order of collector.c. */
static void sweep(bool is_thorough)
{
    vector_each (row, &world.tree.rows) {
        const struct task *task = task_at((pid_t)(*row)->pid);
        uint64_t serial = (*row)->handles->serial;
        if (serial && (serial != task->serial || task->life != RUNNING))
            TELL(ON_ENDED, *row);
    }
    if (is_thorough)
        discover();
    vector_each (row, &world.tree.rows)
        read_clock(*row);
    drain_perf();
    admit_hosts();
    vector_each (host, &world.hosts)
        if ((*host)->owner)
            drain_host(*host);
    reap();
    run_actions();
    if (is_thorough) {
        TELL(ON_REPORTS_DUE, NULL);
        review();
    }
    TELL(ON_LOOK_DUE, NULL);
    TELL(ON_LAUNCHES_DUE, NULL);
    run_actions();
    drain_agents();
    tasks_each (task)
        if (task->life == GONE && !row_of(task))
            task->life = FREE;
}

/* What the imagined programs do. */

static void record_in_perf(const struct task *task, int kind, int64_t ns)
{
    vector_push(&world.perf,
                (struct perf_record){kind, pid_of(task), pid_of(task->parent), ns, ++world.now_ns});
}

static void spend(struct task *task)
{
    int64_t ns = 1 + below(20 * NS_PER_MS), sampled_ns = below(4) ? ns : below(ns);
    bool is_dropped = !below(10);
    world.now_ns += ns;
    task->cpu_ns += ns;
    world.perf_count_ns += task->sampler_lasts ? ns : 0;
    if (task->host && task->host->clocks.ring.pause_clock < 0)
        return;
    world.spent_ns += ns;
    world.dropped_ns += is_dropped ? sampled_ns : 0;
    if (task->host && is_dropped)
        task->host->clocks.ring.lost_ns += sampled_ns;
    else if (task->host)
        vector_push(&task->host->records, (struct process_event){ON_COUNTED, .ns = sampled_ns});
    if (task->is_guest || (task->tracing && task->tracing != METHOD_PERF_AND_TRACING))
        sample(row_of(task), sampled_ns);
    else if (task->tracing)
        sample(row_of(task), ns - sampled_ns);
    if (task->has_sampler)
        record_in_perf(task, is_dropped ? LOSS : SAMPLE, sampled_ns);
}

static void begin_program(struct task *task)
{
    task->program = below(PROGRAM_COUNT);
    task->hazards = below(4) ? 0 : 1 << below(3);
    task->refuses = !below(8);
    task->started_ns = world.now_ns;
    task->awaits_agent = task->awaits_search = false;
}

static void announce_exec(struct task *task, bool fails)
{
    struct host *host = task->host;
    vector_push(&host->records, (struct process_event){ON_LAUNCH, .pid = pid_of(task),
                                                       .text = "next", .launch.has_failed = fails});
    vector_push(&host->records,
                (struct process_event){fails ? ON_EXEC_FAILED : ON_EXEC_ANNOUNCED, .text = "next"});
    host->clocks.ring.left_at_ns = fails ? 0 : task->cpu_ns;
    host->clocks.ring.children_ns = task->children_ns;
}

static void make_exec(struct task *task)
{
    if (task->awaits_agent || task->awaits_search || !task->cpu_ns)
        return;
    if (task->host)
        announce_exec(task, false);
    if (task->host && !below(4)) {
        announce_exec(task, true);
        return;
    }
    task->host = NULL;
    task->has_sampler = task->sampler_lasts;
    begin_program(task);
    end_tracing(task, TRACING_SAW_EXEC);
    if (task->has_watcher)
        record_in_perf(task, EXEC, 0);
    if (!world.attaches && task->program != STATIC && below(8))
        say_hello(task, 0);
}

static struct task *take_pid(const struct task *parent)
{
    for (int64_t i = 0, first = below(PIDS); i < PIDS; i++) {
        struct task *task = &world.tasks[(first + i) % PIDS];
        const struct process *row = row_of(task);
        /* The row of a host that has just ended may still be there. */
        bool overtakes_row = task->life == GONE && task->left_cleanly && row && row->has_ring &&
                             !task->has_watcher && parent->host && !parent->has_watcher;
        seen.reused_pids += overtakes_row;
        if (task->life == FREE || overtakes_row)
            return task;
    }
    return NULL;
}

static struct task *make_fork(struct task *parent)
{
    struct task *child = world.task_count < MAX_TASKS ? take_pid(parent) : NULL;
    if (!child)
        return NULL;
    bool overtakes_row = child->life == GONE;
    world.task_count++;
    *child = (struct task){RUNNING, ++world.serial, parent, .started_ns = world.now_ns};
    child->program = parent->program;
    child->hazards = parent->hazards;
    child->has_watcher = parent->has_watcher;
    child->has_sampler = parent->has_sampler;
    child->sampler_lasts = parent->sampler_lasts;
    /* Where there are no parents' counts, nothing would make up for a record that is lost. */
    if (child->has_watcher && (world.sees_by_perf_alone || below(20)))
        record_in_perf(child, FORK, 0);
    child->is_guest = parent->host && !overtakes_row && !below(10);
    if (parent->host && !child->is_guest)
        say_hello(child, HELLO_FORKED);
    if (overtakes_row || child->is_guest)
        sweep(false);
    if (child->is_guest)
        TELL(ON_GUEST, find_row(child), .text = "guest");
    return child;
}

static bool has_children(const struct task *parent)
{
    tasks_each (task)
        if (is_in_proc(task) && task->parent == parent)
            return true;
    return false;
}

static void make_exit(struct task *task, bool is_killed)
{
    /* Nobody can know of an orphan that was never seen, of time that init takes away with an
     * orphan, or of how much of the time before a kill was in a pause. */
    bool is_watched_closely =
        has_children(task) || !task->parent || (task->has_paused && (is_killed || !task->host));
    if (is_watched_closely)
        sweep(true);
    if (task->host && !is_killed) {
        task->left_cleanly = task->host->owner;
        task->host->clocks.ring.left_at_ns = task->cpu_ns;
        task->host->clocks.ring.children_ns = task->children_ns;
    }
    end_tracing(task, TRACING_DONE);
    task->life = ZOMBIE;
    tasks_each (child)
        if (child->parent == task)
            child->parent = NULL;
    if (is_watched_closely || !below(4))
        sweep(is_watched_closely);
    if (task->parent)
        task->parent->children_ns += task->cpu_ns + task->children_ns;
    task->life = GONE;
    world.task_count--;
}

static void toggle_pause(struct task *task)
{
    int64_t *pause_clock = &task->host->clocks.ring.pause_clock;
    *pause_clock = pause_clock_toggled(*pause_clock, task->cpu_ns);
    task->has_paused = true;
}

static void act(struct task *task, bool is_root)
{
    /* What starts in a pause or after it is left out on purpose, so no total would be known. */
    bool is_paused = task->host && task->host->clocks.ring.pause_clock < 0;
    int64_t deed = below(100);
    if (deed < 55)
        spend(task);
    else if (deed < 68 && !task->has_paused && !task->is_guest)
        make_fork(task);
    else if (deed >= 68 && deed < 76 && !is_paused && !task->is_guest)
        make_exec(task);
    else if (deed >= 76 && deed < 84 && !is_root)
        make_exit(task, !below(4));
    else if (deed == 84 && task->host && !world.attaches && !has_children(task) && !is_root)
        toggle_pause(task);
    else if (deed == 85)
        end_tracing(task, below(4) ? TRACING_SAW_STOP : TRACING_LOST_TIMERS);
    else if (deed > 85)
        sweep(!below(4));
}

static void add_unexplained(void *data, const struct unexplained *time)
{
    world.lost_ns += time->lost_ns;
    world.unsampled_ns += time->unsampled_ns;
}

static void attach(struct task *root)
{
    root->refuses = false;
    for (int64_t count = root->program == RUNTIME ? 0 : below(3); count > 0; count--)
        make_fork(root);
    tasks_each (task) {
        if (task->life != RUNNING)
            continue;
        task->cpu_ns = below(NS_PER_S);
        task->children_ns = below(NS_PER_S);
        TELL(ON_ATTACHED, NULL, .pid = pid_of(task), .text = "old",
             .found = {pid_of(task), task == root, task->children_ns});
    }
    run_actions();
    for (size_t i = world.tree.rows.count; i-- > 0;) {
        read_clock(world.tree.rows.items[i]);
        TELL(ON_RECORDING_BEGAN, world.tree.rows.items[i]);
    }
    while (tree_count_attaching(&world.tree, AGENT_SEARCHING) ||
           tree_count_attaching(&world.tree, AGENT_LOADING))
        drain_agents();
    world.sees_by_perf_alone = !world.tree.counts_children || world.tree.has_attached_perf;
}

static struct task *begin_history(int seed)
{
    memset(&world, 0, sizeof world);
    world.seed = world.first_seed = seed;
    world.options = options_default();
    world.options.sampling.engine = below(6) ? ENGINE_AUTO : below(2) ? ENGINE_TIMER : ENGINE_PERF;
    world.attaches = !below(3);
    world.may.perf_samples.is_denied = !below(3);
    world.may.tracing.is_denied = !below(5);
    world.may.perf_misses_kernel = below(2);
    world.accountant = accountant_new(0, add_unexplained, NULL);

    struct task *root = &world.tasks[0];
    *root = (struct task){RUNNING, .serial = ++world.serial};
    begin_program(root);
    tree_init(&world.tree,
              &(struct tree_settings){&world.options.sampling, pid_of(root), !world.attaches,
                                      world.attaches, sizeof(struct process_handles)},
              0);
    if (world.may.perf_samples.is_denied)
        TELL(ON_PERF_TICKS_DENIED, NULL, .text = "denied");
    if (world.attaches)
        attach(root);
    else
        TELL(ON_COMMAND_STARTED, NULL, .pid = pid_of(root), .text = "root");
    if (!world.attaches && root->program != STATIC)
        say_hello(root, 0);
    return root;
}

/* Given time, a runtime that is sampled from outside gets its agent, unless it refuses that. */
static void check_agents(void)
{
    for (int round = 0; round < 60; round++) {
        world.now_ns += NS_PER_S;
        tasks_each (task)
            if (task->life == RUNNING && round < 5)
                spend(task);
        sweep(false);
    }
    tasks_each (task)
        if (task->life == RUNNING && task->program == RUNTIME && !task->refuses &&
            !(task->hazards & TRACE_HAZARD_SECCOMP) && row_of(task))
            REQUIRE(row_of(task)->state != PROCESS_REMOTE);
}

static void end_history(struct task *root)
{
    tasks_each (task)
        if (task->life == RUNNING && task != root)
            make_exit(task, false);
    make_exit(root, false);
    if (!world.attaches)
        TELL(ON_TOTAL, NULL, .ns = root->cpu_ns + root->children_ns);
    sweep(true);
    accountant_settle(world.accountant);

    REQUIRE(!world.tree.rows.count && !world.hosts.count);
    int64_t excess_ns = world.sampled_ns + world.lost_ns + world.unsampled_ns - world.spent_ns;
    ck_assert_msg(!excess_ns, "seed %d: off by %ld ns", world.first_seed, excess_ns);
    REQUIRE(world.lost_ns <= world.dropped_ns);
    tree_free(&world.tree);
    accountant_free(world.accountant);
    vector_free(&world.hosts);
    vector_free(&world.perf);
}

START_TEST(every_total_is_exact)
{
    for (int seed = 1; seen.events < LEAST_EVENTS; seed++) {
        struct task *root = begin_history(seed);
        for (int deed = 0; deed < DEEDS; deed++) {
            struct task *task = &world.tasks[below(PIDS)];
            if (task->life == RUNNING)
                act(task, task == root);
        }
        if (world.attaches)
            check_agents();
        end_history(root);
    }
    ck_assert(seen.reused_pids > 10 && seen.late_agents > 10);
    for (enum method method = METHOD_PERF_TICKS; method <= METHOD_TRACING; method++)
        ck_assert_msg(method == METHOD_PROCESS_TIMER || seen.methods[method] > 10, "method %d",
                      method);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, every_total_is_exact);
}
