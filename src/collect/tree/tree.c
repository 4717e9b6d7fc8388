#include "collect/tree/tree.h"

#include "collect/tree/methods.h"
#include "common/macros.h"
#include "wire/records.h"

#include <stdio.h>

void tree_init(struct tree *tree, const struct tree_settings *settings, uid_t uid)
{
    const struct sampling_options *sampling = settings->sampling;
    *tree = (struct tree){
        .settings = *settings,
        .permissions = {.uid = uid, .reads_seccomp_filters = uid == 0},
        .is_recording = true,
        .by_pid = id_table_new(NULL),
        .launches = launches_new(),
        .counts_children = !sampling->paused && !event_counted(sampling->events.ticked),
    };
    tree->settings.injects_agents &= policy_uses_library(sampling);
}

void tree_free(struct tree *tree)
{
    launches_free(&tree->launches);
    htab_delete(tree->by_pid);
    vector_free(&tree->rows);
}

static bool counts_events(const struct tree *tree)
{
    return event_counted(tree->settings.sampling->events.ticked);
}

static void name_program(struct process *process, const char *name)
{
    snprintf(process->program, sizeof process->program, "%s", name);
}

static void count_launch(struct tree *tree, uint32_t pid, const char *name, bool may_be_sandboxed)
{
    launches_count(&tree->launches, pid, name, may_be_sandboxed, tree->now_ns);
}

/* Several sources may tell of one launch, and a single hello answers them all. */
static void close_launch(struct tree *tree, uint32_t own_pid)
{
    struct launch *launch = table_find(&tree->launches.by_pid, &own_pid);
    if (launch)
        launch->unanswered = MIN(launch->unanswered, 0);
}

static struct process *add_command(struct tree *tree, const struct process_event *event)
{
    struct process *root = row_add(tree, event->pid, NULL);
    name_program(root, event->text);
    if (event->has_perf) {
        tree->perf_outlives_exec = root->perf_outlives_exec = true;
        methods_inherit_perf(tree, root);
        methods_review(tree, root);
    } else if (!tree->settings.sampling->paused) {
        count_launch(tree, root->pid, root->program, false);
    }
    return root;
}

static struct process *add_attached(struct tree *tree, const struct process_event *event)
{
    struct process *process = row_add_attached(tree, event->pid);
    name_program(process, event->text);
    process->own_pid = event->found.own_pid;
    process->is_named = event->found.is_named;
    process->is_noticed = true;
    process->children_ns = process->earlier_children_ns = event->found.children_ns;
    tree->is_recording = false;
    methods_search_runtime(tree, process);
    return process;
}

static void begin_recording(struct tree *tree, struct process *process)
{
    tree->is_recording = true;
    tree_ask(tree, (struct action){ACTION_FIND_PARENT, .process = process});
    if (process->is_attaching && process->facts.agent != AGENT_SEARCHING)
        methods_review(tree, process);
}

static struct process *add_found(struct tree *tree, const struct process_event *event)
{
    struct process *process = row_add(tree, event->pid, event->process);
    process->own_pid = event->found.own_pid;
    if (!process->parent)
        tree_ask(tree, (struct action){ACTION_FIND_PARENT, .process = process});
    return process;
}

static struct process *add_fork(struct tree *tree, const struct process *parent, pid_t pid)
{
    struct process *child = row_edit(tree_find(tree, pid)) ?: row_add(tree, pid, parent);
    if (child->is_watched) /* a thread with several events reports its fork once for each */
        return child;
    child->is_watched = true;
    /* If /proc showed the child first, it has the name of whoever had adopted it by then, or of
     * its parent before an exec whose record was still unread. */
    if (child->state == PROCESS_UNSAMPLED && !child->has_ring)
        memcpy(child->program, parent->program, sizeof child->program);
    child->has_perf = child->perf_outlives_exec = parent->perf_outlives_exec;
    if (parent->state == PROCESS_REMOTE && child->state == PROCESS_UNSAMPLED)
        methods_inherit_perf(tree, child);
    return child;
}

const struct process *tree_find_for_hello(const struct tree *tree, pid_t pid, uint32_t flags)
{
    /* A fork is a process's first hello, so a row that has had a ring is of an earlier process with
     * that pid. Every host outside the worker's pid namespace has pid 0. */
    const struct process *known = tree_find(tree, pid);
    return known && known->has_ring && (flags & HELLO_FORKED || !pid) ? NULL : known;
}

static struct process *add_host(struct tree *tree, const struct process_event *event)
{
    bool shares_our_pids = event->hello.own_pid == event->pid;
    const struct process *parent =
        shares_our_pids ? tree_find(tree, event->hello.parent_pid) : NULL;
    struct process *process = row_add(tree, event->pid, parent);
    if (event->pid == tree->settings.root_pid || event->hello.flags & HELLO_MIDWAY) {
        process->is_orphan = true; /* it is older than the recording, and so is its parent */
        process->earlier_children_ns = event->hello.children_ns;
        tree->counts_children &= !(event->hello.flags & HELLO_HAS_CHILDREN);
    } else if (!parent) {
        tree_ask(tree, (struct action){ACTION_FIND_PARENT, .process = process});
    }
    name_program(process, event->text);
    return process;
}

static void welcome_agent(struct tree *tree, struct process *process,
                          const struct process_event *event)
{
    if (process->is_attaching) {
        /* Unlike that of /proc, the hello's count of its children is not rounded. */
        process->children_ns = process->earlier_children_ns = event->hello.children_ns;
        tree->counts_children &= !(event->hello.flags & HELLO_HAS_CHILDREN);
        tree->settings.preloads = true; /* its children may join, or be traced by it */
    }
    tree->has_agent = true;
    struct launch *launch = table_find(&tree->launches.by_pid, &event->hello.own_pid);
    if (launch)
        launch->unanswered = 0;
    /* The agent announces only the children that come after it. */
    if (event->hello.flags & HELLO_HAS_CHILDREN)
        tree_ask(tree, (struct action){ACTION_LIST_CHILDREN, .process = process});
}

/* A fork is no launch, unless /proc showed the child before its hello came. */
static bool answers_launch(const struct tree *tree, const struct process *process, uint32_t flags)
{
    if (flags & HELLO_FORKED)
        return process && process->is_noticed &&
               launches_find_open(&tree->launches, process->own_pid);
    /* If a program was only slow to join, sampling it from outside has answered its launch. */
    return !process || process->state != PROCESS_REMOTE;
}

static struct process *take_hello(struct tree *tree, const struct process_event *event)
{
    uint32_t flags = event->hello.flags;
    struct process *process = row_edit(tree_find_for_hello(tree, event->pid, flags));
    bool is_injected = process && flags & HELLO_MIDWAY && tree->settings.injects_agents;
    /* The time before a later agent was sampled from outside, or is to be shown as unsampled. */
    bool hides_past =
        flags & HELLO_PAUSED || (flags & HELLO_MIDWAY && !(is_injected && !process->is_left_out));
    if (is_injected)
        welcome_agent(tree, process, event);
    else if (answers_launch(tree, process, flags))
        count_launch(tree, event->hello.own_pid, NULL, false);
    if (!(flags & HELLO_FORKED))
        close_launch(tree, event->hello.own_pid);
    process = process ?: add_host(tree, event);

    methods_leave_outside(tree, process);
    row_begin_program(tree, process, PROCESS_HOST, event->text, event->hello.cpu_ns);
    row_start_billing(tree, process);
    process->own_pid = event->hello.own_pid;
    tree->hellos++;
    process->has_ring = true;
    process->left_at_ns = 0;
    process->cpu_ns = MAX(process->cpu_ns, event->hello.cpu_ns);
    if (hides_past)
        process->excluded_ns = MAX(event->hello.cpu_ns - process->billed_ns, 0);
    process->ring_excluded_ns = process->excluded_ns;
    process->ring_lost_ns = process->lost_ns;
    process->facts.lacks_thread_timers = flags & HELLO_ITIMER;
    tree->has_uncounted_host |= !process->perf_outlives_exec && !(flags & HELLO_FORKED);
    methods_review(tree, process);
    return process;
}

static void take_ring_clocks(struct process *process, const struct process_event *event)
{
    process->left_at_ns = event->ring.left_at_ns;
    process->cpu_ns = MAX(process->cpu_ns, process->left_at_ns);
    process->children_ns = MAX(process->children_ns, event->ring.children_ns);
    process->lost_ns = MAX(process->lost_ns, process->ring_lost_ns + event->ring.lost_ns);

    int64_t pause_clock = event->ring.pause_clock;
    int64_t paused_ns =
        pause_clock >= 0 ? pause_clock : MAX(process_clock(process) - ~pause_clock, 0);
    process->has_paused |= pause_clock != 0;
    process->excluded_ns = process->ring_excluded_ns + paused_ns + event->ring.own_cpu_ns;
}

static void take_clock(const struct tree *tree, struct process *process, int64_t cpu_ns)
{
    if (tree_find(tree, (pid_t)process->pid) != process && process->pid)
        cpu_ns = -1; /* the reading is of a newer process with that pid */
    process->prior_cpu_ns = process->cpu_ns;
    if (!counts_events(tree))
        process->cpu_ns = MAX(process->cpu_ns, cpu_ns);
    process->is_clock_gone = cpu_ns < 0 && process->pid;
    process->has_ended |= process->is_clock_gone;
}

static void take_launch(struct tree *tree, const struct process_event *event)
{
    if (event->launch.in_pause)
        tree->counts_children = false;
    else if (!event->process || !event->process->perf_outlives_exec) /* or it is sampled anyway */
        count_launch(tree, event->pid, event->launch.has_failed ? NULL : event->text,
                     event->launch.may_be_sandboxed);
    /* A parent's ring may be read after the hello of the child that it announces. */
    const struct process *child =
        event->launch.may_be_sandboxed ? NULL : tree_find(tree, event->pid);
    if (child && child != event->process && child->state == PROCESS_HOST)
        close_launch(tree, event->pid);
}

static void take_announced_exec(struct tree *tree, struct process *process, const char *name)
{
    if (process->perf_outlives_exec && process->state == PROCESS_REMOTE)
        return; /* perf events have told of it first */
    row_begin_program(tree, process, PROCESS_UNSAMPLED, name, process_clock(process));
    if (process->perf_outlives_exec)
        methods_review(tree, process);
}

static void take_failed_exec(struct tree *tree, struct process *process,
                             const struct process_event *event)
{
    methods_leave_outside(tree, process);
    row_begin_program(tree, process, event->is_guest ? PROCESS_GUEST : PROCESS_HOST, event->text,
                      process->prior_cpu_ns);
    methods_review(tree, process);
}

static void take_recorded_exec(struct tree *tree, struct process *process, const char *name)
{
    if (process->perf_outlives_exec) {
        row_begin_program(tree, process, PROCESS_REMOTE, name, process->prior_cpu_ns);
        methods_inherit_perf(tree, process);
        return;
    }
    process->has_perf = false; /* the exec has removed the event */
    if (process->state != PROCESS_REMOTE && process->has_ring)
        return; /* a host announces its own execs */
    row_begin_program(tree, process, PROCESS_UNSAMPLED, name, process->prior_cpu_ns);
    if (!process->is_left_out)
        count_launch(tree, process->pid, name, false);
}

static void take_guest(struct tree *tree, struct process *process,
                       const struct process_event *event)
{
    process->is_left_out = event->in_pause; /* a guest cannot tell when its pause ends */
    methods_leave_outside(tree, process);
    row_begin_program(tree, process, PROCESS_GUEST, event->text, process->prior_cpu_ns);
    process->has_ring = true;
}

static void notice_child(struct tree *tree, struct process *child)
{
    bool is_announced = launches_find_open(&tree->launches, child->own_pid);
    if (!child->is_watched && !child->has_ring && !child->is_noticed && !is_announced)
        count_launch(tree, child->own_pid, "", child->own_pid != (pid_t)child->pid);
    child->is_noticed = true;
}

static void take_stray_sample(struct tree *tree, struct process *process)
{
    process->is_watched = true;
    process->has_perf = process->perf_outlives_exec = tree->perf_outlives_exec;
    if (process->state == PROCESS_UNSAMPLED)
        methods_inherit_perf(tree, process);
}

/* From here on the host is like a program that never joined. */
static void take_stopped_ticks(struct tree *tree, struct process *process)
{
    row_begin_program(tree, process, PROCESS_UNSAMPLED, NULL, process->cpu_ns);
    count_launch(tree, process->own_pid, process->program, false);
}

static void report_total(struct tree *tree, int64_t total_ns)
{
    if (tree->counts_children)
        tree_ask(tree, (struct action){ACTION_REPORT,
                                       .report = {++tree->last_account, .children_ns = total_ns}});
}

static void report_all(struct tree *tree)
{
    vector_each (row, &tree->rows)
        row_report(tree, row_edit(*row));
    launches_prune(&tree->launches, tree->now_ns);
}

const struct process *tree_apply(struct tree *tree, const struct process_event *event,
                                 action_list *actions)
{
    struct process *process = row_edit(event->process);
    tree->now_ns = MAX(tree->now_ns, event->time_ns);
    tree->actions = actions;
    switch (event->kind) {
    case ON_COMMAND_STARTED:
        return add_command(tree, event);
    case ON_ATTACHED:
        return add_attached(tree, event);
    case ON_FOUND:
        return add_found(tree, event);
    case ON_FORK:
        return add_fork(tree, process, event->pid);
    case ON_HELLO:
        return take_hello(tree, event);
    case ON_PARENT_FOUND:
        /* One that is gone counts as waited for: a wrong guess then cannot count its time twice. */
        process->parent = event->parent.ancestor;
        process->is_orphan = !process->parent && event->parent.is_live;
        break;
    case ON_ENDED:
        process->has_ended = true;
        break;
    case ON_DRAINED:
        row_remove(tree, process);
        break;
    case ON_CLOCK:
        take_clock(tree, process, event->ns);
        break;
    case ON_CHILDREN_CLOCK:
        if (process->state != PROCESS_HOST || !process->left_at_ns)
            process->children_ns = MAX(process->children_ns, event->ns);
        break;
    case ON_RING_CLOCKS:
        take_ring_clocks(process, event);
        break;
    case ON_LOSS:
        process->lost_ns += event->ns;
        __attribute__((fallthrough));
    case ON_COUNTED:
        process->cpu_ns += counts_events(tree) ? event->ns : 0;
        break;
    case ON_TOTAL:
        report_total(tree, event->ns);
        break;
    case ON_LAUNCH:
        take_launch(tree, event);
        break;
    case ON_EXEC_ANNOUNCED:
        take_announced_exec(tree, process, event->text);
        break;
    case ON_EXEC_FAILED:
        take_failed_exec(tree, process, event);
        break;
    case ON_EXEC_RECORDED:
        take_recorded_exec(tree, process, event->text);
        break;
    case ON_RENAMED:
        row_set_state(tree, process, process->state, event->text);
        break;
    case ON_NAME_READ:
        name_program(process, event->text);
        break;
    case ON_GUEST:
        take_guest(tree, process, event);
        break;
    case ON_CHILD_LISTED:
        notice_child(tree, process);
        break;
    case ON_PERF_SAMPLE:
        take_stray_sample(tree, process);
        break;
    case ON_TICKS_STOPPED:
        take_stopped_ticks(tree, process);
        break;
    case ON_RECORDING_BEGAN:
        begin_recording(tree, process);
        break;
    case ON_REPORTS_DUE:
        report_all(tree);
        break;
    case ON_SETTLING:
        launches_mark_missing(&tree->launches, event->ns);
        break;
    case ON_FINISHING:
        tree->is_finishing = true;
        break;
    default:
        methods_apply(tree, process, event);
        break;
    }
    return NULL;
}

size_t tree_count_attaching(const struct tree *tree, enum agent_step step)
{
    size_t count = 0;
    vector_each (row, &tree->rows)
        count += (*row)->is_attaching && (*row)->facts.agent == step;
    return count;
}

/* Perf's records tell of every fork but those from before the events, whose orphans the first looks
 * find. */
static bool reports_forks(const struct tree *tree, const struct process *process)
{
    return process->state == PROCESS_HOST || process->perf_outlives_exec ||
           (process->state == PROCESS_REMOTE && process->has_perf &&
            tree->now_ns - process->facts.since_ns > NS_PER_S);
}

/* A program that joins does so before it forks, and a build always has one on its way. So where
 * many have joined, the next is given time. Once the command has ended, there may be no later look.
 */
static bool is_expected_to_join(const struct tree *tree, const struct launch *launch)
{
    enum { MANY_HELLOS = 8 };
    return tree->hellos >= MANY_HELLOS && launch && launch_is_open(launch) && launch->name[0] &&
           tree->now_ns - launch->since_ns < JOINING_NS && tree_find(tree, tree->settings.root_pid);
}

bool tree_may_miss_forks(const struct tree *tree)
{
    vector_each (row, &tree->rows)
        if (!reports_forks(tree, *row) &&
            !((*row)->state == PROCESS_UNSAMPLED &&
              is_expected_to_join(tree, launches_find_open(&tree->launches, (*row)->own_pid))))
            return true;
    for (uint32_t id = 0; id < tree->launches.by_pid.count; id++) {
        const struct launch *launch = table_at(&tree->launches.by_pid, id);
        if (launch->unanswered > 0 && !is_expected_to_join(tree, launch))
            return true;
    }
    return false;
}

const char *tree_unseen_program(const struct tree *tree)
{
    bool is_alone = tree->first_program[0] && !tree->has_other_program;
    vector_each (name, &tree->launches.missing.strings)
        is_alone &= strcmp(*name, tree->first_program) == 0;
    return is_alone ? tree->first_program : "[ended]";
}

bool tree_needs_perf_count(const struct tree *tree)
{
    bool lacks_total = !tree->counts_children || tree->has_attached_perf;
    return counts_events(tree) ||
           (tree->has_missed_clock && lacks_total && !tree->has_uncounted_host);
}

int tree_check_attached(const struct tree *tree, struct error *error)
{
    const char *reason = tree->refusal.reason.message;
    if (tree->refusal.shortfall == SHORTFALL_REQUIRED_AGENT)
        return fail(error, "%s", reason);
    return tree->refused_pid && !tree->has_agent
               ? fail(error, "cannot sample process %d: %s", tree->refused_pid, reason)
               : 0;
}
