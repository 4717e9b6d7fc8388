#include "suite.h"

#include "aggregate/image/image.h"
#include "common/options.h"
#include "profile/coverage.h"
#include "push/pusher.h"
#include "util/clock.h"

#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

const char suite_name[] = "continuous";

static void run_thread(struct image *image, uint32_t tid)
{
    struct thread_start_record start = {{sizeof start, RECORD_THREAD_START, .id = 1}, 1, tid, 0, 0};
    struct sample_record sample = {{sizeof sample, RECORD_SAMPLE, SAMPLE_EXACT, .id = 1},
                                   .weight_ns = NS_PER_MS};
    struct thread_end_record end = {{sizeof end, RECORD_THREAD_END, .id = 1}, 0};
    image_add_record(image, &start.header);
    image_add_record(image, &sample.header);
    image_add_record(image, &end.header);
}

START_TEST(churn_costs_ids_and_never_totals)
{
    enum { PROCESSES = 50000 };
    struct profile *profile = profile_new();
    struct recording recording;
    recording_init(&recording, profile, clock_ns(CLOCK_MONOTONIC));
    for (pid_t pid = 1; pid <= PROCESSES; pid++) {
        struct image *image = image_new(
            &recording, &(struct image_source){.pid = pid, .root_fd = -1, .program = "cc"},
            (struct ring){0});
        run_thread(image, pid);
        image_free(image);
    }
    recording_finish(&recording);
    ck_assert_uint_lt(profile->origins.count, 33000);
    ck_assert_int_eq(profile_coverage(profile, first_metric(profile)).sampled,
                     PROCESSES * NS_PER_MS);
    ck_assert_ptr_nonnull(strstr(profile_string(profile, profile->notes.items[0]), "ids"));
    profile_free(profile);
}
END_TEST

/* Of function 1, which it shares with the one before unless it is the first. */
static void add_runtime_sample(struct image *image, bool is_first, int64_t time_ns)
{
    struct sample_record *sample = xmalloc(sizeof *sample + sizeof(uint64_t));
    *sample = (struct sample_record){
        {sizeof *sample + sizeof(uint64_t), RECORD_SAMPLE, SAMPLE_EXACT, .id = 1},
        .time_ns = time_ns,
        .weight_ns = NS_PER_MS,
        .shared_count = !is_first,
        .frame_count = is_first,
    };
    sample->frames[0] = word_of_function(1, 0, 0);
    image_add_record(image, &sample->header);
    free(sample);
}

static const char *leaf_name(const struct profile *profile, uint32_t sample)
{
    frame_id frame =
        profile_stack(profile, metric_sample(first_metric(profile), sample)->stack)->frame;
    function_id function = profile_frame(profile, frame)->function;
    return profile_string(profile, profile_function(profile, function)->name);
}

START_TEST(a_sample_without_names_stays_in_its_period_and_spoils_no_later_one)
{
    struct profile *profile = profile_new();
    struct recording recording;
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC) - NS_PER_S;
    recording_init(&recording, profile, start_ns);
    struct image *image =
        image_new(&recording, &(struct image_source){.pid = 1, .root_fd = -1}, (struct ring){0});
    struct thread_start_record start = {{sizeof start, RECORD_THREAD_START, .id = 1}, 1, 1, 0, 0};
    image_add_record(image, &start.header);
    add_runtime_sample(image, true, start_ns);
    image_settle(image);
    ck_assert_uint_eq(first_metric(profile)->samples.count, 0);
    image_give_up_names(image);
    image_settle(image);
    ck_assert_str_eq(leaf_name(profile, 0), "[unknown]");

    size_t size = sizeof(struct function_record) + sizeof "late";
    struct function_record *function = xmalloc(size);
    *function = (struct function_record){{size, RECORD_FUNCTION, .id = 1}, FUNCTION_RUBY, 0};
    memcpy(function->text, "late", sizeof "late");
    add_runtime_sample(image, false, start_ns);
    image_add_record(image, &function->header);
    image_settle(image);
    ck_assert_str_eq(leaf_name(profile, 1), "late");
    free(function);
    image_free(image);
    recording_finish(&recording);
    profile_free(profile);
}
END_TEST

START_TEST(the_backlog_is_bounded_and_every_drop_counted)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int silent = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(bind(silent, &address, sizeof address) == 0 && listen(silent, 8) == 0);
    getsockname(silent, &address, &(socklen_t){sizeof address});
    char url[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    clearenv(); /* of any proxy */

    struct profile *profile = profile_new();
    add_marked_time(profile, MARKER_UNSAMPLED, 0, 0, NS_PER_MS);
    struct pusher *pusher = pusher_new(url, &(struct error){0});
    ck_assert_ptr_nonnull(pusher);
    for (int i = 0; i < 12; i++)
        pusher_send(pusher, profile, false);
    ck_assert_uint_ge(pusher_counts(pusher).dropped, 3);
    ck_assert_uint_le(pusher_counts(pusher).dropped, 4);
    close(silent);
    ck_assert_uint_eq(pusher_finish(pusher).dropped, 12);
    profile_free(profile);
}
END_TEST

/* Options, a variable, and what the error says. Checking contacts nobody. */
static const char *const mistakes[][3] = {
    {"every=500ms", NULL, "at least 1s"},
    {"keep=3", NULL, "needs every"},
    {"event=cylces", NULL, "cycles, "},
    {"period=7", NULL, "takes interval"},
    {"push=localhost:4040", NULL, "http://"},
    {"push=http://me:secret@localhost", NULL, "PYROSCOPE_BASIC_AUTH_USER"},
    {"push=http://localhost/?key=secret", NULL, "no query"},
    {"push=http://localhost", "PYROSCOPE_AUTH_TOKEN=secret\r\nHost: a", "line break"},
    {"push=http://localhost", "PYROSCOPE_BASIC_AUTH_PASSWORD=secret", "set both"},
    {"push=http://localhost", "PYROSCOPE_APPLICATION_NAME=a{b", "letters"},
    {"push=http://localhost", "PYROSCOPE_LABELS=a=b}", "name=value"},
    {"push=http://localhost", "PYROSCOPE_LABELS=a=b,c", "name=value"},
};

START_TEST(a_mistake_is_explained_and_no_secret_repeated)
{
    char text[64];
    struct options options;
    struct error error;
    snprintf(text, sizeof text, "%s", mistakes[_i][0]);
    clearenv();
    if (mistakes[_i][1])
        putenv((char *)mistakes[_i][1]);
    ck_assert_int_eq(options_from_string(&options, text, &error), -1);
    ck_assert_msg(strstr(error.message, mistakes[_i][2]), "%s", error.message);
    ck_assert_ptr_null(strstr(error.message, "secret"));
}
END_TEST

static void send_name(struct runtime_names *names, struct profile *profile, uint32_t id)
{
    size_t size = sizeof(struct function_record) + sizeof "f";
    struct function_record *function = xmalloc(size);
    *function = (struct function_record){{size, RECORD_FUNCTION, .id = id}, FUNCTION_PYTHON, 0};
    memcpy(function->text, "f", sizeof "f");
    runtime_names_add(names, profile, function);
    free(function);
}

START_TEST(names_are_forgotten_only_when_the_host_will_send_them_again)
{
    enum { NAMES = 5000, USED = 7, SENT_AGAIN = 8 };
    static struct ring_control control;
    struct profile *profile = profile_new();
    struct runtime_names names;
    runtime_names_init(&names);
    for (uint32_t id = 1; id <= NAMES; id++)
        send_name(&names, profile, id);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC), later_ns = now_ns + 3600 * NS_PER_S;
    ck_assert_uint_eq(runtime_names_end_period(&names, false, &control, now_ns), 0);
    ck_assert_uint_eq(control.names_epoch, 1);
    ck_assert_uint_eq(runtime_names_end_period(&names, false, &control, later_ns), 0);
    control.seen_names_epoch = 1;
    ck_assert_uint_eq(runtime_names_end_period(&names, false, &control, now_ns), 0);

    ck_assert(runtime_names_find(&names, USED));
    send_name(&names, profile, SENT_AGAIN);
    ck_assert_uint_eq(runtime_names_end_period(&names, false, &control, later_ns), NAMES - 2);
    ck_assert(runtime_names_find(&names, USED) && runtime_names_find(&names, SENT_AGAIN));
    ck_assert_uint_eq(control.names_epoch, 1);
    runtime_names_free(&names);
    profile_free(profile);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, churn_costs_ids_and_never_totals);
    tcase_add_test(tests, a_sample_without_names_stays_in_its_period_and_spoils_no_later_one);
    tcase_add_test(tests, names_are_forgotten_only_when_the_host_will_send_them_again);
    tcase_add_test(tests, the_backlog_is_bounded_and_every_drop_counted);
    tcase_add_loop_test(tests, a_mistake_is_explained_and_no_secret_repeated, 0,
                        COUNT_OF(mistakes));
}
