/* Short histories, for the actions that they lead to. simulation_test.c holds the totals. */
#include "suite.h"

#include "collect/tree/tree.h"
#include "wire/records.h"

const char suite_name[] = "tree";

enum { ROOT = 100 };

static struct options options;
static struct tree tree;
static action_list actions; /* of the last event */
static int64_t now_ns;

#define TELL(event_kind, subject, ...) \
    tell((struct process_event){.kind = (event_kind), .process = (subject), __VA_ARGS__})

static const struct process *tell(struct process_event event)
{
    actions.count = 0;
    event.time_ns = now_ns;
    return tree_apply(&tree, &event, &actions);
}

static bool asks(enum action_kind kind)
{
    vector_each (action, &actions)
        if (action->kind == kind)
            return true;
    return false;
}

static void begin(bool attaches)
{
    options = options_default();
    tree_init(&tree, &(struct tree_settings){&options.sampling, ROOT, !attaches, attaches, 1}, 0);
}

static const struct process *attach_to_shell(bool has_perf)
{
    begin(true);
    const struct process *shell =
        TELL(ON_ATTACHED, NULL, .pid = ROOT, .text = "sh", .found = {ROOT, true});
    TELL(ON_RUNTIME, shell, .runtime.route = ROUTE_NONE);
    TELL(ON_RECORDING_BEGAN, shell);
    TELL(ON_OUTSIDE_PROBED, shell,
         .permissions = &(struct permissions){.perf_samples.is_denied = !has_perf});
    TELL(has_perf ? ON_ARMING : ON_HAZARDS, shell);
    TELL(ON_STARTED, shell, .method = has_perf ? METHOD_PERF : METHOD_TRACING);
    ck_assert_int_eq(shell->state, PROCESS_REMOTE);
    return shell;
}

static bool searches_after(const struct process *process, int64_t wait_ms, int64_t cpu_ms)
{
    now_ns += wait_ms * NS_PER_MS;
    TELL(ON_CLOCK, process, .ns = process->cpu_ns + cpu_ms * NS_PER_MS);
    TELL(ON_LOOK_DUE, NULL);
    return asks(ACTION_FIND_RUNTIME);
}

START_TEST(a_dynamic_program_has_time_to_join_and_a_static_one_is_not_waited_for)
{
    begin(false);
    const struct process *root = TELL(ON_COMMAND_STARTED, NULL, .pid = ROOT, .text = "app");
    TELL(ON_OUTSIDE_PROBED, NULL, .permissions = &(struct permissions){0});
    TELL(ON_LAUNCH_FOUND, root, .pid = ROOT, .examined = {true, .can_preload = _i});
    ck_assert_int_eq(asks(ACTION_START_PERF), !_i);
    now_ns += JOINING_NS;
    TELL(ON_LAUNCH_FOUND, root, .pid = ROOT, .examined = {true, .can_preload = _i});
    ck_assert(asks(ACTION_START_PERF));
    TELL(ON_ARMING, root);
    TELL(ON_STARTED, root, .method = METHOD_PERF);

    TELL(ON_HELLO, NULL, .pid = ROOT, .text = "app", .hello.own_pid = ROOT);
    ck_assert(asks(ACTION_STOP_PERF) && root->state == PROCESS_HOST);
    TELL(ON_LAUNCH, root, .pid = ROOT, .text = "next");
    ck_assert(launches_find_open(&tree.launches, ROOT));
}
END_TEST

START_TEST(a_build_is_searched_for_orphans_only_if_a_program_fails_to_join)
{
    enum { CHILD = ROOT + 1 };
    begin(false);
    const struct process *root = TELL(ON_COMMAND_STARTED, NULL, .pid = ROOT, .text = "make");
    ck_assert(tree_may_miss_forks(&tree));
    for (int i = 0; i < 8; i++)
        TELL(ON_HELLO, NULL, .pid = ROOT, .text = "make", .hello.own_pid = ROOT);
    TELL(ON_LAUNCH, root, .pid = CHILD, .text = "cc");
    ck_assert(!tree_may_miss_forks(&tree));

    now_ns += _i ? JOINING_NS : 0;
    if (_i)
        TELL(ON_REPORTS_DUE, NULL);
    else
        TELL(ON_LAUNCH_FOUND, NULL, .pid = CHILD); /* it has ended */
    ck_assert(tree_may_miss_forks(&tree));
}
END_TEST

START_TEST(a_new_fork_has_time_to_ask_for_a_debugger)
{
    enum { CHILD = ROOT + 1 };
    const struct process *shell = attach_to_shell(false);
    const struct process *child = TELL(ON_FOUND, shell, .pid = CHILD, .found.own_pid = CHILD);
    TELL(ON_CHILD_LISTED, child);
    TELL(ON_LAUNCH_FOUND, child, .pid = CHILD, .examined.has_program = true);
    ck_assert(!asks(ACTION_CHECK_HAZARDS));
    now_ns += _i ? JOINING_NS : 0;
    TELL(ON_LAUNCH_FOUND, child, .pid = CHILD, .examined = {true, .has_made_exec = !_i});
    ck_assert(asks(ACTION_CHECK_HAZARDS));
}
END_TEST

START_TEST(a_runtime_is_not_searched_for_until_it_has_got_going)
{
    const struct process *shell = attach_to_shell(true);
    TELL(ON_EXEC_RECORDED, shell, .text = "python3");
    ck_assert(!searches_after(shell, 50, 1) && !searches_after(shell, 100, 1));
    ck_assert(searches_after(shell, 1, 10));
    TELL(ON_RUNTIME, shell, .runtime.route = ROUTE_NONE);
    ck_assert(!searches_after(shell, 10000, 0) && searches_after(shell, 1, 1));
}
END_TEST

START_TEST(what_was_found_before_an_exec_is_not_acted_on)
{
    const struct process *shell = attach_to_shell(true);
    ck_assert(searches_after(shell, 1000, 10));
    TELL(ON_EXEC_RECORDED, shell, .text = "ls");
    TELL(ON_RUNTIME, shell, .runtime.route = ROUTE_PTRACE);
    ck_assert_uint_eq(actions.count, 0);
}
END_TEST

START_TEST(the_tracer_lets_go_for_an_injection_and_returns_if_that_fails)
{
    const struct process *shell = attach_to_shell(false);
    ck_assert(searches_after(shell, 1000, 10));
    TELL(ON_RUNTIME, shell, .runtime.route = ROUTE_PTRACE);
    TELL(ON_HAZARDS, shell);
    ck_assert(actions.count == 2 && actions.items[0].kind == ACTION_STOP_TRACING &&
              actions.items[1].kind == ACTION_INJECT_AGENT);
    TELL(ON_TRACING_ENDED, shell, .tracing = {METHOD_TRACING, TRACING_DONE});
    TELL(ON_REFUSED, shell, .text = "busy", .method = METHOD_INJECT_AGENT);
    TELL(ON_HAZARDS, shell);
    ck_assert(asks(ACTION_START_TRACING) && shell->choice.lacks_agent);
    ck_assert_int_eq(tree_check_attached(&tree, &(struct error){0}), 0);
}
END_TEST

START_TEST(an_attach_fails_without_an_agent_that_a_named_process_needs)
{
    struct error error;
    begin(true);
    const struct process *jvm =
        TELL(ON_ATTACHED, NULL, .pid = ROOT, .text = "java", .found = {ROOT, true});
    TELL(ON_RUNTIME, jvm, .runtime = {ROUTE_OWN_SOCKET, .is_optional = _i});
    TELL(ON_HAZARDS, jvm);
    TELL(ON_REFUSED, jvm, .text = "it is stopped", .method = METHOD_INJECT_AGENT);
    ck_assert_uint_eq(actions.count, 0); /* there is no aggregator yet */
    TELL(ON_RECORDING_BEGAN, jvm);
    ck_assert_int_eq(tree_check_attached(&tree, &error), _i ? 0 : -1);
    ck_assert(_i ? asks(ACTION_PROBE_OUTSIDE) : strcmp(error.message, "it is stopped") == 0);
}
END_TEST

START_TEST(old_launches_leave_only_the_names_of_the_missing)
{
    struct launches launches = launches_new();
    for (uint32_t pid = 1; pid <= 1000; pid++) {
        launches_count(&launches, pid, pid % 2 ? "joins" : "never", false, 0);
        if (pid % 2)
            launches_count(&launches, pid, NULL, false, 0);
    }
    launches_prune(&launches, 1);
    ck_assert_uint_eq(launches.by_pid.count, 500);
    launches_prune(&launches, INT64_MAX);
    ck_assert_uint_eq(launches.by_pid.count, 0);
    ck_assert_uint_eq(launches.missing.strings.count, 1);
    ck_assert_str_eq(launches.missing.strings.items[0], "never");
    launches_free(&launches);
}
END_TEST

START_TEST(late_news_of_a_host_does_not_cut_short_the_next_programs_time_to_join)
{
    begin(false);
    const struct process *host =
        TELL(ON_HELLO, NULL, .pid = ROOT, .text = "setpriv", .hello.own_pid = ROOT);
    TELL(ON_EXEC_ANNOUNCED, host, .text = "app");
    TELL(ON_SIGURG_USE, host, .uses_sigurg = true);
    ck_assert(!asks(ACTION_PROBE_OUTSIDE) && host->choice.method == METHOD_NONE);
}
END_TEST

START_TEST(a_launch_that_two_sources_tell_of_is_answered_by_one_hello)
{
    enum { CHILD = ROOT + 1 };
    bool is_announced_late = _i;
    begin(false);
    const struct process *parent =
        TELL(ON_HELLO, NULL, .pid = ROOT, .text = "gcc", .hello.own_pid = ROOT);
    const struct process *child = TELL(ON_FORK, parent, .pid = CHILD);
    TELL(ON_EXEC_RECORDED, child, .text = "cc1");
    if (!is_announced_late)
        TELL(ON_LAUNCH, parent, .pid = CHILD, .text = "cc1");
    TELL(ON_HELLO, NULL, .pid = CHILD, .text = "cc1", .hello = {CHILD, ROOT});
    if (is_announced_late)
        TELL(ON_LAUNCH, parent, .pid = CHILD, .text = "cc1");
    TELL(ON_SETTLING, NULL, .ns = INT64_MAX);
    ck_assert_uint_eq(tree.launches.missing.strings.count, 0);
}
END_TEST

START_TEST(an_adopted_daemon_is_named_after_the_process_that_forked_it)
{
    enum { LAUNCHER = ROOT + 1, DAEMON };
    const struct process *reaper = attach_to_shell(true);
    const struct process *daemon = TELL(ON_FOUND, reaper, .pid = DAEMON, .found.own_pid = DAEMON);
    const struct process *launcher = TELL(ON_FORK, reaper, .pid = LAUNCHER);
    TELL(ON_EXEC_RECORDED, launcher, .text = "server");
    TELL(ON_FORK, launcher, .pid = DAEMON);
    ck_assert_str_eq(daemon->program, "server");
}
END_TEST

START_TEST(the_time_of_exits_goes_to_a_program_only_if_no_other_ran)
{
    enum { CHILD = ROOT + 1 };
    begin(false);
    const struct process *parent =
        TELL(ON_HELLO, NULL, .pid = ROOT, .text = "make", .hello.own_pid = ROOT);
    const struct process *child =
        TELL(ON_HELLO, NULL, .pid = CHILD, .text = _i ? "cc" : "make", .hello = {CHILD, ROOT});
    TELL(ON_CLOCK, parent, .ns = NS_PER_MS);
    TELL(ON_DRAINED, child);
    TELL(ON_REPORTS_DUE, NULL);
    ck_assert_str_eq(tree_unseen_program(&tree), _i ? "[ended]" : "make");
}
END_TEST

START_TEST(the_time_of_exits_does_not_go_to_a_program_that_could_not_join)
{
    begin(false);
    const struct process *parent =
        TELL(ON_HELLO, NULL, .pid = ROOT, .text = "make", .hello.own_pid = ROOT);
    TELL(ON_LAUNCH, parent, .pid = ROOT + 1, .text = _i ? "static" : "make");
    TELL(ON_CLOCK, parent, .ns = NS_PER_MS);
    TELL(ON_REPORTS_DUE, NULL);
    TELL(ON_SETTLING, NULL, .ns = INT64_MAX);
    ck_assert_str_eq(tree_unseen_program(&tree), _i ? "[ended]" : "make");
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_time_of_exits_does_not_go_to_a_program_that_could_not_join, 0,
                        2);
    tcase_add_test(tests, an_adopted_daemon_is_named_after_the_process_that_forked_it);
    tcase_add_loop_test(tests, the_time_of_exits_goes_to_a_program_only_if_no_other_ran, 0, 2);
    tcase_add_loop_test(tests, a_launch_that_two_sources_tell_of_is_answered_by_one_hello, 0, 2);
    tcase_add_loop_test(tests, a_new_fork_has_time_to_ask_for_a_debugger, 0, 2);
    tcase_add_loop_test(tests, a_build_is_searched_for_orphans_only_if_a_program_fails_to_join, 0,
                        2);
    tcase_add_test(tests, late_news_of_a_host_does_not_cut_short_the_next_programs_time_to_join);
    tcase_add_loop_test(
        tests, a_dynamic_program_has_time_to_join_and_a_static_one_is_not_waited_for, 0, 2);
    tcase_add_test(tests, a_runtime_is_not_searched_for_until_it_has_got_going);
    tcase_add_test(tests, what_was_found_before_an_exec_is_not_acted_on);
    tcase_add_test(tests, the_tracer_lets_go_for_an_injection_and_returns_if_that_fails);
    tcase_add_loop_test(tests, an_attach_fails_without_an_agent_that_a_named_process_needs, 0, 2);
    tcase_add_test(tests, old_launches_leave_only_the_names_of_the_missing);
}
