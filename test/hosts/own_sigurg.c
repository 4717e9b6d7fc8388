/* Uses SIGURG itself: sent in every way, blocked, and waited for in every way.
 * A profiler that ticks with that signal adds to the program's, or swallows some. */
#include "common.h"
#include <netinet/in.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>

static atomic_int received, last_code, stop, busy_tid, raises_left;
static sigset_t urgent;

DEFINE_HOT(hot_with_handler)
DEFINE_HOT(hot_while_pending)

static void on_urgent(int sig, siginfo_t *info, void *context)
{
    stack_t alt;
    CHECK_IN_HANDLER(sigaltstack(NULL, &alt) == 0 && alt.ss_flags == SS_DISABLE, "foreign stack");
    last_code = info->si_code;
    received++;
    if (raises_left > 0) {
        raises_left--;
        spin(3000000); /* so that a tick is pending */
        raise(SIGURG);
    }
}

static void expect_count(int count)
{
    CHECK(received == count, "received %d, sent %d", received, count);
}

static void *compute(void *arg)
{
    busy_tid = gettid();
    while (!stop)
        spin(1000);
    return arg;
}

static void send_to_busy_thread(void)
{
    pthread_t thread = start_thread(compute, NULL);
    while (!busy_tid)
        sched_yield();
    long end = clock_us(CLOCK_MONOTONIC) + 300 * MS;
    for (int sent = received; clock_us(CLOCK_MONOTONIC) < end; sent++) {
        MUST((sent % 2 ? tgkill(getpid(), busy_tid, SIGURG) : pthread_kill(thread, SIGURG)) == 0);
        for (long limit = clock_us(CLOCK_MONOTONIC) + 5000 * MS; received == sent; sched_yield())
            CHECK(clock_us(CLOCK_MONOTONIC) < limit, "signal %d was lost", sent);
        expect_count(sent + 1);
    }
    stop = 1;
    join(thread);
}

static void send_out_of_band(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    MUST(bind(server, (void *)&address, size) == 0 && listen(server, 1) == 0);
    MUST(getsockname(server, (void *)&address, &size) == 0);
    MUST(connect(client, (void *)&address, size) == 0);
    int peer = accept(server, NULL, NULL);
    MUST(fcntl(peer, F_SETOWN, getpid()) == 0 && send(client, "!", 1, MSG_OOB) == 1);
    hot_with_handler(20 * MS);
}

static void *wait_for_one(void *arg)
{
    siginfo_t info;
    MUST(sigwaitinfo(&urgent, &info) == SIGURG);
    CHECK(info.si_pid == getpid() && info.si_code == SI_USER, "a foreign signal");
    return arg;
}

static void block_and_wait(void)
{
    sigset_t pending, none;
    sigemptyset(&none);
    received = 0;
    MUST(sigprocmask(SIG_BLOCK, &urgent, NULL) == 0);
    hot_while_pending(20 * MS);
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGURG), "a foreign one is pending");
    CHECK(sigtimedwait(&urgent, NULL, &(struct timespec){0, 1000}) < 0, "a foreign signal");

    raise(SIGURG);
    hot_while_pending(100 * MS);
    CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGURG), "it is not pending");
    expect_count(0);
    CHECK(sigsuspend(&none) < 0 && errno == EINTR, "sigsuspend");
    expect_count(1);

    kill(getpid(), SIGURG);
    CHECK(ppoll(NULL, 0, &(struct timespec){5, 0}, &none) < 0 && errno == EINTR, "ppoll");
    expect_count(2);

    pthread_t waiter = start_thread(wait_for_one, NULL);
    kill(getpid(), SIGURG);
    join(waiter);

    kill(getpid(), SIGURG);
    expect_count(2);
    MUST(sigprocmask(SIG_UNBLOCK, &urgent, NULL) == 0);
    expect_count(3);
}

int main(void)
{
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    on_signal(SIGURG, on_urgent, 0);
    hot_with_handler(100 * MS);
    expect_count(0);
    raise(SIGURG);
    expect_count(1);
    kill(getpid(), SIGURG);
    CHECK(last_code == SI_USER, "si_code %d", last_code);
    send_out_of_band();
    expect_count(3);
    raises_left = 5;
    raise(SIGURG);
    expect_count(9);
    send_to_busy_thread();
    block_and_wait();

    struct sigaction action;
    on_signal(SIGURG, on_urgent, SA_RESETHAND);
    raise(SIGURG);
    raise(SIGURG);
    expect_count(4);
    CHECK(sigaction(SIGURG, NULL, &action) == 0 && action.sa_handler == SIG_DFL, "not reset");
    return ok();
}
