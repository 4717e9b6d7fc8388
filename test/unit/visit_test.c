#include "suite.h"

#include "ptrace/visit.h"
#include "util/proc.h"

#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

const char suite_name[] = "visit";

static int ends[2];

static void *await_byte(void *unused)
{
    enum { TIMEOUT_MS = 600000 };
    _exit(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, TIMEOUT_MS) != 1);
}

static bool sleeps_in_poll(const struct tracee *tracee)
{
    struct thread_sleep sleep = {0};
    sleep_look(tracee, &sleep);
    return sleep.cost == STOP_IS_EXACT && sleep.call.number != SYS_futex;
}

/* Starts a process whose second thread waits for a byte, and begins a visit to that thread. */
static struct visit visit_sleeper(enum wakeup_cause cause)
{
    ck_assert_int_eq(pipe(ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        pthread_t thread;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pthread_create(&thread, NULL, await_byte, NULL);
        pthread_join(thread, NULL);
    }
    struct visit visit = {tracee_describe(pid), .cause = cause};
    while (visit.tracee.tid == pid || !sleeps_in_poll(&visit.tracee)) {
        pid_list tids = {0};
        usleep(1000);
        proc_list_threads(pid, &tids);
        visit.tracee.tid = tids.items[tids.count - 1];
        vector_free(&tids);
    }
    struct error error;
    ck_assert_msg(visit_begin(&visit, STOP_IS_EXACT, &error) == VISIT_BEGUN, "%s", error.message);
    return visit;
}

START_TEST(a_thread_that_is_killed_in_a_visit_is_reaped)
{
    struct visit visit = visit_sleeper(WOKEN_FOR_FUNCTIONS);
    kill(visit.tracee.pid, SIGKILL);
    visit_end(&visit);
    ck_assert_int_eq(syscall(SYS_tgkill, visit.tracee.pid, visit.tracee.tid, 0), -1);
    ck_assert_int_eq(waitpid(visit.tracee.pid, NULL, 0), visit.tracee.pid);
}
END_TEST

START_TEST(a_resumed_sleep_goes_on_after_a_stop_of_its_job)
{
    struct visit visit = visit_sleeper(WOKEN_FOR_FUNCTIONS);
    const struct tracee *tracee = &visit.tracee;
    visit_end(&visit);
    while (!sleeps_in_poll(tracee))
        usleep(1000);

    ck_assert(tracee_seize(tracee, 0));
    syscall(SYS_tgkill, tracee->pid, tracee->tid, SIGSTOP);
    ck_assert_int_eq(tracee_await_stop(tracee), SIGSTOP);
    long signal = wakeup_answer_signal(tracee, &(struct thread_sleep){0}, SIGSTOP);
    ptrace(PTRACE_DETACH, tracee->tid, 0, signal);
    int status;
    waitpid(tracee->pid, &status, WUNTRACED);
    ck_assert(WIFSTOPPED(status));

    kill(tracee->pid, SIGCONT);
    ck_assert_int_eq(write(ends[1], "!", 1), 1);
    waitpid(tracee->pid, &status, 0);
    ck_assert_int_eq(status, 0);
}
END_TEST

static void on_tick(int signal)
{
}

START_TEST(a_sleep_is_not_left_to_a_restart_that_a_tick_could_spoil)
{
    signal(SIGPROF, on_tick);
    struct visit visit = visit_sleeper(WOKEN_BY_TRACING);
    visit_end(&visit);
    while (!sleeps_in_poll(&visit.tracee))
        usleep(1000);
    struct thread_sleep sleep = {0};
    sleep_look(&visit.tracee, &sleep);
    ck_assert_int_eq(sleep.call.number, visit.sleep.call.number);
    kill(visit.tracee.pid, SIGKILL);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_thread_that_is_killed_in_a_visit_is_reaped);
    tcase_add_test(tests, a_resumed_sleep_goes_on_after_a_stop_of_its_job);
    tcase_add_test(tests, a_sleep_is_not_left_to_a_restart_that_a_tick_could_spoil);
}
