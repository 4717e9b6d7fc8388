#include "suite.h"

#include "aggregate/image/collector_frames.h"
#include "aggregate/image/wait_reasons.h"
#include "common/macros.h"
#include "export/shared/wall_summary.h"
#include "profile/languages.h"
#include "profile/thread_states.h"

const char suite_name[] = "languages";

START_TEST(kinds_keep_the_numbers_that_profiles_store)
{
    static const char *const released[] = {"native",     "kernel",   "jit",    "java",
                                           "ruby",       "gc",       "marker", "python",
                                           "javascript", "compiler", "php",    "dotnet"};
    for (enum function_kind kind = 0; kind < COUNT_OF(released); kind++)
        ck_assert_str_eq(language_of_kind(kind)->key, released[kind]);
}
END_TEST

START_TEST(each_kind_has_its_own_key_and_color)
{
    for (enum function_kind kind = 0; kind < FUNCTION_KIND_COUNT; kind++) {
        const struct language *row = language_of_kind(kind);
        ck_assert(row->kind == kind && row->name && row->key && row->color);
        for (const struct language *earlier = languages; earlier < row; earlier++) {
            ck_assert_str_ne(earlier->key, row->key);
            ck_assert(earlier->color != row->color && earlier->interpreted_color != row->color);
        }
    }
}
END_TEST

START_TEST(a_handler_of_go_serves_a_request_in_any_goroutine)
{
    ck_assert(any_language_matches(serves_request, "net/http.serverHandler.ServeHTTP"));
    ck_assert(any_language_matches(serves_request, "net/http.HandlerFunc.ServeHTTP"));
    ck_assert(any_language_matches(serves_request, "main.(*shop).ServeHTTP"));
    ck_assert(!any_language_matches(serves_request, "main.(*shop).ServeHTTP.func1"));
    ck_assert(!any_language_matches(serves_request, "net/http.ListenAndServe"));
}
END_TEST

START_TEST(a_runtime_is_known_by_its_files)
{
    static const char *const cases[][2] = {
        {"/jdk/lib/server/libjvm.so", "Java"}, {"/usr/lib/libruby-3.1.so.3.1", "Ruby"},
        {"/usr/bin/ruby3.1", "Ruby"},          {"/usr/bin/python3.11", "Python"},
        {"libpython3.13t.so.1.0", "Python"},   {"/opt/bin/node", "JavaScript"},
        {"libnode.so.108", "JavaScript"},      {"/usr/sbin/php-fpm8.2", "PHP"},
        {"/opt/libcoreclr.so", ".NET"},        {"/usr/bin/node_exporter", "none"},
        {"/usr/bin/rubyfmt", "none"},          {"/usr/lib/python3/libc.so.6", "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct language *language = language_of_runtime_file(cases[i][0]);
        ck_assert_str_eq(language ? language->name : "none", cases[i][1]);
    }
}
END_TEST

START_TEST(patterns_are_tied_to_either_end)
{
    static const struct {
        const char *pattern, *text;
        bool matches;
    } cases[] = {
        {"ead", "reads", true},   {"^read", "reads", true},        {"^read", "pread", false},
        {"read$", "pread", true}, {"read$", "reads", false},       {"read$", "ad", false},
        {"^read$", "read", true}, {"^read$", "readread", false},   {"^$", "", true},
        {"^$", "a", false},       {"$Cond", "A$Cond.await", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(patterns_match((const char *[]){cases[i].pattern, NULL}, cases[i].text) ==
                          cases[i].matches,
                      "%s in %s", cases[i].pattern, cases[i].text);
    ck_assert(!patterns_match(NULL, "read"));
}
END_TEST

START_TEST(only_asyncios_run_once_is_a_loop)
{
    ck_assert(any_language_matches(runs_loop, "BaseEventLoop._run_once"));
    ck_assert(any_language_matches(runs_loop, "_run_once"));
    ck_assert(!any_language_matches(runs_loop, "CRYPTO_THREAD_run_once"));
}
END_TEST

START_TEST(a_producer_or_a_caller_awaits_a_result_and_a_consumer_does_not)
{
    static const char *const cases[][2] = {
        {"java.util.concurrent.ArrayBlockingQueue.offer",
         "java.util.concurrent.ArrayBlockingQueue.poll"},
        {"Thread::SizedQueue#push", "Thread::SizedQueue#pop"},
        {"Open3.capture2", "Kernel#sleep"},
        {"Queue.join", "Queue.get"},
        {"std::sync::mpmc::array::Channel::send", "std::sync::mpmc::array::Channel::recv"},
        {"std::__atomic_futex_unsigned_base::_M_futex_wait_until", "std::condition_variable::wait"},
        {"__pthread_once_slow", "pthread_cond_wait"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_msg(any_language_matches(awaits_result, cases[i][0]), "%s", cases[i][0]);
        ck_assert_msg(!any_language_matches(awaits_result, cases[i][1]), "%s", cases[i][1]);
    }
}
END_TEST

START_TEST(what_a_collector_calls_is_collecting)
{
    struct profile *profile = profile_new();
    frame_id worker = profile_add_named_frame(profile, "WorkerThread::run", FUNCTION_NATIVE);
    frame_id copy = profile_add_named_frame(profile, "memcpy", FUNCTION_NATIVE);
    stack_id collecting = push_runtime_frame(profile, language_of_kind(FUNCTION_JAVA), 0, worker);
    stack_id inside = push_native_frame(profile, collecting, copy, &(bool){false});
    stack_id outside = push_native_frame(profile, 0, copy, &(bool){false});
    ck_assert_int_eq(profile_leaf(profile, inside)->kind, FUNCTION_GC);
    ck_assert_int_eq(profile_leaf(profile, outside)->kind, FUNCTION_NATIVE);
    profile_free(profile);
}
END_TEST

static enum thread_activity reason_in_ruby(const char *name, const char *file,
                                           enum thread_activity by_call)
{
    struct profile *profile = profile_new();
    function_id function =
        profile_add_function(profile, (struct function){.name = profile_add_string(profile, name),
                                                        .file = profile_add_string(profile, file),
                                                        .kind = FUNCTION_RUBY});
    frame_id frame = profile_add_frame(profile, (struct frame){.function = function});
    enum thread_activity reason =
        reason_of_wait(profile, profile_add_stack(profile, 0, frame), by_call);
    profile_free(profile);
    return reason;
}

START_TEST(a_wait_of_ruby_is_for_the_gvl_only_in_a_method_that_is_known_not_to_sleep)
{
    ck_assert_int_eq(reason_in_ruby("IO#read", NULL, ACTIVITY_CONDITION), ACTIVITY_LOCK);
    ck_assert_int_eq(reason_in_ruby("<main>", "app.rb", ACTIVITY_CONDITION), ACTIVITY_LOCK);
    ck_assert_int_eq(reason_in_ruby("IO#read", NULL, ACTIVITY_SOCKET), ACTIVITY_SOCKET);
    ck_assert_int_eq(reason_in_ruby("Kernel.sleep", NULL, ACTIVITY_CONDITION), ACTIVITY_TIMER);
    ck_assert_int_eq(reason_in_ruby("sleep", NULL, ACTIVITY_CONDITION), ACTIVITY_CONDITION);
    ck_assert_int_eq(reason_in_ruby("rb_f_sleep", NULL, ACTIVITY_CONDITION), ACTIVITY_TIMER);
    ck_assert_int_eq(reason_in_ruby("thread_join_sleep", NULL, ACTIVITY_CONDITION), ACTIVITY_CHILD);
    ck_assert_int_eq(reason_in_ruby("synchronize", NULL, ACTIVITY_LOCK), ACTIVITY_LOCK);
}
END_TEST

START_TEST(dotnet_has_barriers_and_a_thread_pool)
{
    ck_assert(any_language_matches(awaits_result, "System.Threading.Barrier.DiscontinuousWait"));
    ck_assert(any_language_matches(awaits_result, "System.Threading.CountdownEvent.Wait"));
    ck_assert(any_language_matches(awaits_result, "System.Threading.Tasks.Task.WaitAnyCore"));
    ck_assert(!any_language_matches(awaits_result, "System.Threading.ManualResetEventSlim.Wait"));
    ck_assert(any_language_matches(runs_task, "System.Threading.ThreadPoolWorkQueue.Dispatch"));
}
END_TEST

static bool is_idle_awaiting_task_under(const char *const *callers)
{
    struct profile *profile = profile_new();
    stack_id stack = 0;
    for (; *callers; callers++)
        stack = profile_add_stack(profile, stack,
                                  profile_add_named_frame(profile, *callers, FUNCTION_DOTNET));
    frame_id wait = profile_add_named_frame(profile, "System.Threading.Tasks.Task.InternalWait",
                                            FUNCTION_DOTNET);
    struct origin origin = {.pid = 1, .tid = 1};
    origin.labels = profile_add_label(profile, 0, profile_add_string(profile, STATE_LABEL),
                                      profile_add_string(profile, "condition"));
    profile_add_sample(profile, first_metric(profile),
                       (struct sample){profile_add_stack(profile, stack, wait),
                                       profile_add_origin(profile, origin), 0, 1000, 1});
    char text[512] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    wall_summary_print(out, profile, first_metric(profile), true);
    fclose(out);
    profile_free(profile);
    ck_assert_ptr_nonnull(strstr(text, "condition"));
    return strstr(text, "Idle, in 1 thread");
}

START_TEST(a_host_of_dotnet_is_idle_unless_what_it_starts_blocks)
{
    const char *run = "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.Run";
    ck_assert(is_idle_awaiting_task_under((const char *[]){"Shop.Main", run, NULL}));
    ck_assert(!is_idle_awaiting_task_under((const char *[]){"Shop.Main", NULL}));
    ck_assert(!is_idle_awaiting_task_under((const char *[]){"Shop.Main", run, "Shop.Start", NULL}));
    ck_assert(
        !is_idle_awaiting_task_under((const char *[]){"Shop.Main", run, "Npgsql.Open", NULL}));
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_host_of_dotnet_is_idle_unless_what_it_starts_blocks);
    tcase_add_test(tests, dotnet_has_barriers_and_a_thread_pool);
    tcase_add_test(tests,
                   a_wait_of_ruby_is_for_the_gvl_only_in_a_method_that_is_known_not_to_sleep);
    tcase_add_test(tests, only_asyncios_run_once_is_a_loop);
    tcase_add_test(tests, a_producer_or_a_caller_awaits_a_result_and_a_consumer_does_not);
    tcase_add_test(tests, what_a_collector_calls_is_collecting);
    tcase_add_test(tests, kinds_keep_the_numbers_that_profiles_store);
    tcase_add_test(tests, each_kind_has_its_own_key_and_color);
    tcase_add_test(tests, a_handler_of_go_serves_a_request_in_any_goroutine);
    tcase_add_test(tests, a_runtime_is_known_by_its_files);
    tcase_add_test(tests, patterns_are_tied_to_either_end);
}
