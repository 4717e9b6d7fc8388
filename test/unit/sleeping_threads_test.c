/* Visits real threads of the test's own process. Stand-ins for the stack reader and the aggregator
 * keep what is sent about one of them. */
#include "suite.h"

#include "collect/sources/ring/host_threads.h"
#include "collect/sources/sleeping_threads.h"
#include "collect/sources/stacks/stack_reader.h"
#include "util/clock.h"

#include <pthread.h>
#include <unistd.h>

const char suite_name[] = "sleeping_threads";

enum { LONG_GAP_MS = 400 };

static struct {
    _Atomic pid_t tid;
    pthread_t handle;
    int wakeups[2];
    int64_t on_stack_ns, unsampled_ns, sent_until_ns;
    bool has_ended;
} watched;

static struct ring_control control;
static struct host host = {.reader.ring.control = &control};
static struct process_handles handles = {.host = &host};
static struct process process = {.state = PROCESS_HOST, .handles = &handles};
static pid_t read_tid;

static void count_time(pid_t tid, int64_t *total_ns, int64_t time_ns, int64_t weight_ns)
{
    if (tid != watched.tid)
        return;
    *total_ns += weight_ns;
    watched.sent_until_ns = MAX(watched.sent_until_ns, time_ns + weight_ns);
}

void aggregator_add_record(struct aggregator *aggregator, struct image_handle *image,
                           const struct record *record)
{
    const struct sample_record *sample = (const void *)record;
    count_time((pid_t)record->id,
               sample->frame_count ? &watched.unsampled_ns : &watched.on_stack_ns, sample->time_ns,
               sample->weight_ns);
}

const struct reader_stack *stack_reader_read(struct stack_reader *reader,
                                             const struct stack_request *request)
{
    read_tid = request->tid;
    return NULL;
}

void stack_reader_send(struct stack_reader *reader, enum thread_activity activity, int64_t time_ns,
                       int64_t weight_ns)
{
    count_time(read_tid, &watched.on_stack_ns, time_ns, weight_ns);
}

struct remote *remote_new(struct remotes *remotes, uint32_t pid, const struct remote *parent)
{
    static struct remote remote;
    remote.remotes = remotes;
    return &remote;
}

void remote_end_thread(struct remote *remote, uint32_t tid, int64_t cpu_ns)
{
    watched.has_ended |= (pid_t)tid == watched.tid;
}

/* clang-format off */
void aggregator_add_note(struct aggregator *aggregator, const char *format, ...) {}
bool aggregator_is_behind(const struct aggregator *aggregator) { return false; }
const struct host_thread *host_find_thread(const struct host *of, pid_t tid) { return NULL; }
void remote_announce(struct remote *remote, uint32_t tid) {}
void remote_free(void *remote) {}
void remote_name_thread(struct remote *remote, uint32_t tid, const char *name) {}
void remote_refresh_mappings(struct remote *remote, uint64_t pc, uint64_t version) {}
struct stack_reader *stack_reader_new(struct remote *remote) { return NULL; }
void stack_reader_free(struct stack_reader *reader) {}
void stack_reader_begin_look(struct stack_reader *reader) {}
void stack_reader_expect_runtime(struct stack_reader *reader) {}
int64_t stack_reader_take_cost(struct stack_reader *reader) { return 0; }
/* clang-format on */

static void *sleep_twice(void *first_ms)
{
    char byte;
    usleep((uintptr_t)first_ms * 1000);
    watched.tid = gettid();
    ck_assert_int_eq(read(watched.wakeups[0], &byte, 1), 1);
    return NULL;
}

/* Returns once the thread is in its second sleep. */
static void start_thread(uintptr_t first_ms)
{
    ck_assert_int_eq(pipe(watched.wakeups), 0);
    pthread_create(&watched.handle, NULL, sleep_twice, (void *)first_ms);
    struct thread_call call;
    while (!watched.tid || thread_call_read(getpid(), watched.tid, &call) != THREAD_ASLEEP ||
           call.number != SYS_read)
        usleep(1000);
}

static void stop_thread(void)
{
    ck_assert_int_eq(write(watched.wakeups[1], "!", 1), 1);
    pthread_join(watched.handle, NULL);
    struct schedule schedule;
    while (proc_schedule(getpid(), watched.tid, &schedule))
        usleep(1000);
}

static struct sleeping_threads *begin_recording(void)
{
    static struct remotes remotes;
    process.pid = getpid();
    return sleeping_threads_new(&remotes, &process, clock_ns(CLOCK_MONOTONIC));
}

static void visit(struct sleeping_threads *program)
{
    sleeping_threads_visit(program, &process, NS_PER_MS);
}

/* The thread ends after a long gap, and the next visit misses it. */
static struct sleeping_threads *miss_thread(int64_t *end_ns)
{
    start_thread(0);
    struct sleeping_threads *program = begin_recording();
    while (!watched.on_stack_ns)
        visit(program);
    usleep(LONG_GAP_MS * 1000);
    stop_thread();
    *end_ns = clock_ns(CLOCK_MONOTONIC);
    visit(program);
    return program;
}

START_TEST(a_report_that_comes_after_a_visit_has_missed_the_thread_tells_its_end)
{
    struct thread_life_record life = {.start_ns = 1};
    struct sleeping_threads *program = miss_thread(&life.end_ns);
    sleeping_threads_note_life(program, watched.tid, &life);
    visit(program);
    ck_assert(watched.has_ended);
    ck_assert_int_eq(watched.sent_until_ns, life.end_ns);
    sleeping_threads_free(program);
}
END_TEST

START_TEST(without_a_report_the_next_visit_ends_the_thread_as_of_the_one_that_missed_it)
{
    int64_t end_ns;
    struct sleeping_threads *program = miss_thread(&end_ns);
    int64_t missed_ns = program->listed_ns;
    usleep(LONG_GAP_MS * 1000);
    visit(program);
    ck_assert(watched.has_ended);
    ck_assert_int_lt(watched.sent_until_ns, missed_ns);
    sleeping_threads_free(program);
}
END_TEST

START_TEST(a_late_first_stack_does_not_get_all_earlier_sleeps)
{
    struct sleeping_threads *program = begin_recording();
    usleep(LONG_GAP_MS * 1000); /* /proc tells the start of a thread only roughly */
    start_thread(LONG_GAP_MS);
    while (!watched.on_stack_ns)
        visit(program);
    ck_assert_int_gt(watched.unsampled_ns, LONG_GAP_MS * NS_PER_MS / 3);
    ck_assert_int_le(llabs(watched.on_stack_ns - watched.unsampled_ns), 1);
    stop_thread();
    sleeping_threads_free(program);
}
END_TEST

START_TEST(only_a_vfork_waits_for_its_child)
{
    struct thread_call call = {.number = SYS_clone, .arguments = {CLONE_VM | CLONE_THREAD}};
    ck_assert_int_eq(thread_call_activity(gettid(), &call), ACTIVITY_OTHER);
    call.arguments[0] = CLONE_VM | CLONE_VFORK;
    ck_assert_int_eq(thread_call_activity(gettid(), &call), ACTIVITY_CHILD);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, only_a_vfork_waits_for_its_child);
    tcase_add_test(tests, a_report_that_comes_after_a_visit_has_missed_the_thread_tells_its_end);
    tcase_add_test(tests,
                   without_a_report_the_next_visit_ends_the_thread_as_of_the_one_that_missed_it);
    tcase_add_test(tests, a_late_first_stack_does_not_get_all_earlier_sleeps);
}
