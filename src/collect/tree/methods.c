#include "collect/tree/methods.h"

#include "common/macros.h"

/* After this much of its CPU time, a process has paid for what the tracer had on credit. */
#define TRACING_BUDGET_PAUSE_NS (600 * NS_PER_MS)

/* Opening the first perf event can take longer than a brief program takes to run. */
#define MIN_AGE_FOR_PERF_NS (3 * NS_PER_MS)

/* A runtime that has only just started has not mapped its libraries, and one that ends at once is
 * not worth an agent. So the first search waits for this age and for some CPU time, which a loaded
 * machine may be slow to give. Later ones find a runtime that the program loads itself. */
#define FIRST_SEARCH_AGE_NS (100 * NS_PER_MS)
#define FIRST_SEARCH_CPU_NS (5 * NS_PER_MS)
#define LATEST_FIRST_SEARCH_NS (500 * NS_PER_MS)
#define LONGEST_SEARCH_GAP_NS (2 * NS_PER_S)

/* What holds only at the moment of one choice. */
struct occasion {
    bool has_ended, may_join, may_be_debugged_soon;
    bool has_fresh_hazards; /* a process can install a filter or change its signals at any time */
};

static struct process_facts gather_facts(const struct process *process, struct occasion occasion)
{
    const struct program_facts *known = &process->facts;
    bool is_remote = process->state == PROCESS_REMOTE;
    return (struct process_facts){
        .has_ended = occasion.has_ended,
        .is_attaching = process->is_attaching,
        .has_library = process->state == PROCESS_HOST,
        .uses_sigurg = known->uses_sigurg,
        .lacks_thread_timers = known->lacks_thread_timers,
        .may_join = occasion.may_join,
        .may_be_debugged_soon = occasion.may_be_debugged_soon,
        .agent_route = known->agent_route,
        .needs_agent = process->is_attaching && process->is_named && !known->agent_is_optional,
        .is_debugged = process->is_debugged,
        .hazards = known->hazards,
        .tracing = process->tracing,
        .cpu_ns = process->cpu_ns - process->excluded_ns,
        .kernel_ns = is_remote ? known->kernel_ns : 0,
        .missed_ns = is_remote ? known->missed_ns : 0,
        .is_restless = is_remote && known->is_restless,
        .agent_refusal = known->agent_refusal,
        .perf_refusal = known->perf_refusal,
        .tracing_refusal = known->tracing_refusal,
        .has_lost_timers = known->has_lost_timers,
    };
}

static void ask(struct tree *tree, enum action_kind kind, const struct process *process)
{
    tree_ask(tree, (struct action){kind, process, .method = process->choice.method});
}

/* The process has got the method that was chosen for it, which may be none. */
static void settle(struct tree *tree, struct process *process)
{
    const struct choice *choice = &process->choice;
    struct launch *launch = launches_find_open(&tree->launches, process->facts.launch_pid);
    if (launch && choice->method == METHOD_NONE)
        launch->is_given_up = true;
    else if (launch)
        launch->unanswered = 0;
    process->facts.launch_pid = 0;
    if (!process->is_explained)
        ask(tree, ACTION_EXPLAIN, process);
    process->is_explained = true;
}

static void leave_unsampled(struct tree *tree, struct process *process)
{
    if (process->is_named && policy_needs_samples(tree->settings.sampling) &&
        (!tree->refused_pid || process->choice.shortfall == SHORTFALL_REQUIRED_AGENT)) {
        tree->refused_pid = (pid_t)process->pid;
        tree->refusal = process->choice;
    }
    if (process->is_attaching)
        row_start_billing(tree, process);
    settle(tree, process);
}

static void pursue_outside(struct tree *tree, struct process *process, struct occasion occasion)
{
    enum method method = process->choice.method;
    if (!tree->has_probed_outside)
        ask(tree, ACTION_PROBE_OUTSIDE, process);
    else if (method == METHOD_PERF ? process->state == PROCESS_REMOTE : process->tracing == method)
        settle(tree, process);
    else if (method == METHOD_PERF)
        ask(tree, ACTION_START_PERF, process);
    else
        ask(tree, occasion.has_fresh_hazards ? ACTION_START_TRACING : ACTION_CHECK_HAZARDS,
            process);
}

static void pursue_agent(struct tree *tree, struct process *process, struct occasion occasion)
{
    if (process->facts.agent != AGENT_FOUND)
        return;
    if (!occasion.has_fresh_hazards) {
        ask(tree, ACTION_CHECK_HAZARDS, process);
        return;
    }
    if (process->tracing && process->facts.agent_route == ROUTE_PTRACE)
        ask(tree, ACTION_STOP_TRACING, process); /* a process can have only one tracer */
    process->facts.agent = AGENT_LOADING;
    ask(tree, ACTION_INJECT_AGENT, process);
}

static void choose(struct tree *tree, struct process *process, struct occasion occasion)
{
    if (tree->is_finishing || process->state == PROCESS_GUEST)
        return;
    struct choice *choice = &process->choice;
    enum method method = choice->method;
    enum shortfall shortfall = choice->shortfall;
    bool lacked_agent = choice->lacks_agent;
    struct process_facts facts = gather_facts(process, occasion);
    policy_choose(&facts, &tree->permissions, tree->settings.sampling, choice);
    process->is_explained &= choice->method == method && choice->shortfall == shortfall &&
                             choice->lacks_agent == lacked_agent;

    if (choice->method == METHOD_INJECT_AGENT)
        pursue_agent(tree, process, occasion);
    if (choice->method == METHOD_INJECT_AGENT || choice->method == METHOD_AWAIT_HELLO ||
        !tree->is_recording)
        return;
    if (process->tracing && !method_traces(choice->method))
        ask(tree, ACTION_STOP_TRACING, process);
    if (choice->method == METHOD_NONE)
        leave_unsampled(tree, process);
    else if (method_is_outside(choice->method))
        pursue_outside(tree, process, occasion);
    else
        settle(tree, process);
}

void methods_review(struct tree *tree, struct process *process)
{
    choose(tree, process, (struct occasion){0});
}

void methods_leave_outside(struct tree *tree, struct process *process)
{
    if (process->tracing)
        ask(tree, ACTION_STOP_TRACING, process);
    if (process->state == PROCESS_REMOTE)
        ask(tree, ACTION_STOP_PERF, process);
    process->has_perf = process->perf_outlives_exec;
    process->resume_at_ns = 0;
}

static void become_remote(struct tree *tree, struct process *process)
{
    if (process->state != PROCESS_REMOTE)
        row_set_state(tree, process, PROCESS_REMOTE, NULL);
    row_start_billing(tree, process);
    process->is_watched = true;
}

void methods_inherit_perf(struct tree *tree, struct process *process)
{
    become_remote(tree, process);
    process->has_perf = true;
    if (process->choice.method != METHOD_INJECT_AGENT)
        process->choice.method = METHOD_PERF;
}

void methods_search_runtime(struct tree *tree, struct process *process)
{
    struct program_facts *facts = &process->facts;
    if (!tree->settings.injects_agents)
        return;
    int64_t age_ns = tree->now_ns - facts->since_ns;
    facts->agent = AGENT_SEARCHING;
    facts->searches++;
    facts->searched_at_cpu_ns = process->cpu_ns;
    facts->next_search_ns =
        tree->now_ns + MIN(MAX(age_ns, FIRST_SEARCH_AGE_NS), LONGEST_SEARCH_GAP_NS);
    ask(tree, ACTION_FIND_RUNTIME, process);
}

static bool is_search_due(const struct tree *tree, const struct process *process)
{
    const struct program_facts *facts = &process->facts;
    int64_t age_ns = tree->now_ns - facts->since_ns;
    int64_t spent_ns = process->cpu_ns - facts->searched_at_cpu_ns;
    if (facts->agent != AGENT_IDLE || process->is_left_out || process->is_debugged ||
        process->state == PROCESS_HOST || process->state == PROCESS_GUEST)
        return false;
    if (facts->searches)
        return tree->now_ns >= facts->next_search_ns && spent_ns > 0;
    return age_ns >=
           (spent_ns >= FIRST_SEARCH_CPU_NS ? FIRST_SEARCH_AGE_NS : LATEST_FIRST_SEARCH_NS);
}

static bool may_have_perf_gaps(const struct tree *tree, const struct process *process)
{
    bool is_beyond_help =
        process->choice.method == METHOD_PERF && process->choice.shortfall == SHORTFALL_PERF_GAP;
    return process->state == PROCESS_REMOTE && process->has_perf && !is_beyond_help &&
           process->tracing != METHOD_TRACING_OVER_PERF &&
           process->cpu_ns > process->resume_at_ns &&
           policy_may_trace_beside_perf(&tree->permissions, tree->settings.sampling);
}

static void look_at(struct tree *tree, struct process *process)
{
    if (process->tracing == METHOD_TRACING) {
        ask(tree, ACTION_LIST_CHILDREN, process);
    } else if (may_have_perf_gaps(tree, process)) {
        ask(tree, ACTION_MEASURE_GAPS, process);
    } else if (process->state == PROCESS_UNSAMPLED && process->resume_at_ns &&
               process->cpu_ns > process->resume_at_ns) {
        process->resume_at_ns = 0;
        methods_review(tree, process);
    }
    if (is_search_due(tree, process))
        methods_search_runtime(tree, process);
}

static void look_for_launches(struct tree *tree)
{
    bool has_open_perf = tree->has_probed_outside && !tree->permissions.perf_samples.is_denied &&
                         tree->settings.sampling->engine != ENGINE_TIMER;
    for (uint32_t id = 0; id < tree->launches.by_pid.count; id++) {
        const struct launch *launch = table_at(&tree->launches.by_pid, id);
        if (launch_is_open(launch) &&
            (has_open_perf || tree->now_ns - launch->since_ns >= MIN_AGE_FOR_PERF_NS))
            tree_ask(tree,
                     (struct action){ACTION_FIND_LAUNCH,
                                     .launch = {(pid_t)launch->pid, launch->may_be_sandboxed}});
    }
}

static void take_launch(struct tree *tree, struct process *process,
                        const struct process_event *event)
{
    struct launch *launch = launches_find_open(&tree->launches, event->pid);
    if (!launch || (process && (process->state == PROCESS_HOST || process->state == PROCESS_GUEST)))
        return;
    bool is_young = tree->now_ns - launch->since_ns < JOINING_NS;
    if (!process) { /* one in a pid namespace of its own may take a while to be found */
        launch->is_given_up = !(launch->may_be_sandboxed && is_young);
        return;
    }
    if (process->state == PROCESS_UNSAMPLED && launch->name[0])
        row_set_state(tree, process, PROCESS_UNSAMPLED, launch->name);
    process->is_left_out = process->is_attaching;
    if (!event->examined.has_program) {
        launch->is_given_up = !is_young;
        return;
    }
    /* A guest in a sandbox could not reach the worker, and neither will the program that it runs.
     */
    bool is_cut_off = process->pid != launch->pid && process->has_ring && !process->left_at_ns &&
                      event->examined.has_made_exec;
    bool may_wait = tree->settings.preloads && is_young;
    /* A debugger's child asks to be traced between its fork and its exec. */
    bool is_new_fork = is_young && !process->is_attaching && !event->examined.has_made_exec;
    process->facts.launch_pid = launch->pid;
    process->facts.was_awaited = tree->settings.preloads && event->examined.can_preload;
    choose(
        tree, process,
        (struct occasion){.may_join = may_wait && event->examined.can_preload && !is_cut_off,
                          .may_be_debugged_soon = is_new_fork || (may_wait && !launch->name[0])});
}

static void take_runtime(struct tree *tree, struct process *process,
                         const struct process_event *event)
{
    struct program_facts *facts = &process->facts;
    if (facts->agent != AGENT_SEARCHING) /* the search was of the program before an exec */
        return;
    facts->agent_route = event->runtime.route;
    facts->agent_is_optional = event->runtime.is_optional;
    facts->agent = facts->agent_route == ROUTE_NONE ? AGENT_IDLE : AGENT_FOUND;
    if (facts->agent == AGENT_FOUND || process->is_attaching)
        methods_review(tree, process);
}

static void begin_arming(struct tree *tree, struct process *process)
{
    /* Under `wick attach` nothing will join by itself, so one event covers all that comes later.
     * Its count then tells the time of brief children, even of those in no parent's count. */
    tree->perf_outlives_exec |= process->is_attaching;
    tree->has_attached_perf |= process->is_attaching;
    process->perf_outlives_exec |= !process->has_perf && tree->perf_outlives_exec;
    process->has_perf = true;
    become_remote(tree, process);
}

static void take_start(struct tree *tree, struct process *process, enum method method)
{
    if (method == METHOD_INJECT_AGENT) { /* its hello does the rest */
        tree->has_agent = true;
        if (process->facts.agent == AGENT_LOADING)
            process->facts.agent = AGENT_LOADED;
        return;
    }
    if (method_traces(method)) {
        process->tracing = method;
        process->resume_at_ns = 0;
        become_remote(tree, process);
    } else { /* children that it had before the event have not inherited that */
        ask(tree, ACTION_LIST_CHILDREN, process);
    }
    settle(tree, process);
}

static void take_refusal(struct tree *tree, struct process *process,
                         const struct process_event *event)
{
    struct program_facts *facts = &process->facts;
    char **refusal = event->method == METHOD_INJECT_AGENT ? &facts->agent_refusal
                     : method_traces(event->method)       ? &facts->tracing_refusal
                                                          : &facts->perf_refusal;
    if (event->method == METHOD_INJECT_AGENT) {
        if (facts->agent != AGENT_LOADING) /* the attempt was on the program before an exec */
            return;
        facts->agent = AGENT_FOUND;
    }
    if (event->method == METHOD_PERF) {
        process->has_perf = process->perf_outlives_exec = false;
        row_set_state(tree, process, PROCESS_UNSAMPLED, NULL);
    }
    free(*refusal);
    *refusal = xstrdup(event->text ?: "it has ended");
    choose(tree, process, (struct occasion){.has_ended = !event->text});
}

static void take_tracing_end(struct tree *tree, struct process *process,
                             const struct process_event *event)
{
    enum tracing_end end = event->tracing.end;
    process->tracing = METHOD_NONE;
    if (event->tracing.method == METHOD_TRACING_OVER_PERF)
        process->traced_until_ns = tree->now_ns;
    if (process->state != PROCESS_REMOTE)
        return;
    process->facts.has_lost_timers |= end == TRACING_LOST_TIMERS;
    int64_t pause_ns = end == TRACING_OVER_BUDGET ? TRACING_BUDGET_PAUSE_NS : NS_PER_MS;
    if (event->tracing.method != METHOD_TRACING) { /* perf events go on, and tell what happened */
        process->resume_at_ns = process->cpu_ns + pause_ns;
    } else if (end == TRACING_SAW_EXEC) {
        row_begin_program(tree, process, PROCESS_UNSAMPLED, event->text[0] ? event->text : NULL,
                          process->prior_cpu_ns);
        launches_count(&tree->launches, process->own_pid, event->text,
                       process->own_pid != (pid_t)process->pid, tree->now_ns);
    } else {
        row_set_state(tree, process, PROCESS_UNSAMPLED, NULL);
        process->resume_at_ns =
            end == TRACING_SAW_STOP || end == TRACING_OVER_BUDGET ? process->cpu_ns + pause_ns : 0;
        if (end == TRACING_LOST_TIMERS)
            methods_review(tree, process);
    }
}

static void take_permissions(struct tree *tree, const struct permissions *probed)
{
    tree->has_probed_outside = true;
    tree->permissions.perf_samples = probed->perf_samples;
    tree->permissions.perf_misses_kernel = probed->perf_misses_kernel;
    tree->permissions.tracing = probed->tracing;
    tree->permissions.is_control_run = probed->is_control_run;
}

static void deny_perf_ticks(struct tree *tree, const char *why)
{
    tree->permissions.perf_ticks.is_denied = true;
    fail(&tree->permissions.perf_ticks.why, "%s", why);
    vector_each (row, &tree->rows)
        if ((*row)->state == PROCESS_HOST)
            methods_review(tree, row_edit(*row));
}

static void yield_to_debugger(struct tree *tree, struct process *process)
{
    process->is_debugged = true;
    if (process->tracing)
        ask(tree, ACTION_STOP_TRACING, process);
}

void methods_apply(struct tree *tree, struct process *process, const struct process_event *event)
{
    switch (event->kind) {
    case ON_LAUNCH_FOUND:
        take_launch(tree, process, event);
        break;
    case ON_OUTSIDE_PROBED:
        take_permissions(tree, event->permissions);
        if (process)
            methods_review(tree, process);
        break;
    case ON_PERF_TICKS_DENIED:
        deny_perf_ticks(tree, event->text);
        break;
    case ON_HAZARDS:
        process->facts.hazards = event->hazards;
        choose(tree, process, (struct occasion){.has_fresh_hazards = true});
        break;
    case ON_PERF_GAPS:
        process->facts.kernel_ns = event->gaps.kernel_ns;
        process->facts.missed_ns = event->gaps.missed_ns;
        process->facts.is_restless = event->gaps.is_restless;
        if (process->state == PROCESS_REMOTE)
            methods_review(tree, process);
        break;
    case ON_SIGURG_USE:
        process->facts.uses_sigurg = event->uses_sigurg;
        if (process->state ==
            PROCESS_HOST) /* a ring may tell of this after it has told of an exec */
            methods_review(tree, process);
        break;
    case ON_RUNTIME:
        take_runtime(tree, process, event);
        break;
    case ON_ARMING:
        begin_arming(tree, process);
        break;
    case ON_STARTED:
        take_start(tree, process, event->method);
        break;
    case ON_REFUSED:
        take_refusal(tree, process, event);
        break;
    case ON_TRACING_ENDED:
        take_tracing_end(tree, process, event);
        break;
    case ON_DEBUGGER:
        yield_to_debugger(tree, process);
        break;
    case ON_LAUNCHES_DUE:
        look_for_launches(tree);
        break;
    case ON_LOOK_DUE:
        vector_each (row, &tree->rows)
            if (!(*row)->has_ended)
                look_at(tree, row_edit(*row));
        break;
    default:
        break;
    }
}
