/* Works in callbacks that the C library runs in threads of its own, and after it has started those.
 * It ignores SIGURG in half of the runs, so that ticks come by a signal of the C library's. */
#include "common.h"
#include <aio.h>
#include <netdb.h>
#include <semaphore.h>

static sem_t done;

#define DEFINE_CALLBACK(hot)                                      \
    static void call_##hot(union sigval value)                    \
    {                                                             \
        CHECK(value.sival_ptr == &done, "the value has changed"); \
        hot(40 * MS);                                             \
        sem_post(&done);                                          \
    }
#define EVENT(hot)                                     \
    ((struct sigevent){.sigev_notify = SIGEV_THREAD,   \
                       .sigev_value.sival_ptr = &done, \
                       .sigev_notify_function = call_##hot})

DEFINE_HOT(hot_on_timer)
DEFINE_HOT(hot_on_read)
DEFINE_HOT(hot_on_list)
DEFINE_HOT(hot_on_lookup)
DEFINE_HOT(hot_after_timer)
DEFINE_HOT(hot_after_read)
DEFINE_CALLBACK(hot_on_timer)
DEFINE_CALLBACK(hot_on_read)
DEFINE_CALLBACK(hot_on_list)
DEFINE_CALLBACK(hot_on_lookup)

static char byte;
static struct aiocb request = {
    .aio_buf = &byte, .aio_nbytes = 1, .aio_sigevent.sigev_notify = SIGEV_NONE};

static void by_timer(int ignores)
{
    timer_t timer;
    MUST(timer_create(CLOCK_MONOTONIC, &EVENT(hot_on_timer), &timer) == 0);
    if (ignores)
        hot_after_timer(40 * MS);
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
}

static void by_read(int ignores)
{
    request.aio_sigevent = EVENT(hot_on_read);
    MUST(aio_read(&request) == 0);
    if (ignores)
        hot_after_read(40 * MS);
}

static void by_list(int ignores)
{
    MUST(lio_listio(LIO_NOWAIT, &(struct aiocb *){&request}, 1, &EVENT(hot_on_list)) == 0);
}

static void by_lookup(int ignores)
{
    static const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_family = AF_INET};
    static struct gaicb lookup = {.ar_name = "127.0.0.1", .ar_request = &hints};
    MUST(getaddrinfo_a(GAI_NOWAIT, &(struct gaicb *){&lookup}, 1, &EVENT(hot_on_lookup)) == 0);
}

int main(void)
{
    void (*const ways[])(int) = {by_timer, by_read, by_list, by_lookup};
    sem_init(&done, 0, 0);
    request.aio_fildes = open("/dev/zero", O_RDONLY);
    for (size_t i = 0; i < 2 * sizeof ways / sizeof *ways; i++) {
        pid_t pid = must_fork();
        if (pid == 0) {
            if (i % 2)
                signal(SIGURG, SIG_IGN);
            ways[i / 2]((int)(i % 2));
            MUST(sem_wait(&done) == 0);
            _exit(0);
        }
        expect_exit(pid, 0);
    }
    return ok();
}
