/* Mixes CPU bursts with blocking calls that SA_RESTART does not restart.
 * The program handles no signals, so it never expects EINTR. A tick causes one
 * if it goes to a sleeping thread or is raised while the call is in the kernel. */
#include "common.h"
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>

enum { NANOSLEEP, SELECT, SEM_TIMEDWAIT, POLL, EPOLL_WAIT, SEM_WAIT, READ, CALLS };

static int interrupted[CALLS];
static sem_t never_posted, posted;
static atomic_int stop, wants_post;

DEFINE_HOT_LEAF(hot_burst)

static void *background(void *arg)
{
    while (!stop) {
        hot_burst(50000);
        if (atomic_exchange(&wants_post, 0))
            sem_post(&posted);
    }
    return NULL;
}

static void note(int call, long result)
{
    interrupted[call] += result < 0 && errno == EINTR;
    hot_burst(20000);
}

static void short_waits(void)
{
    note(NANOSLEEP, nanosleep(&(struct timespec){0, 10000}, NULL));
    note(SELECT, select(0, NULL, NULL, NULL, &(struct timeval){0, 10}));
    long until = clock_us(CLOCK_REALTIME) + 20;
    note(SEM_TIMEDWAIT,
         sem_timedwait(&never_posted, &(struct timespec){until / 1000000, until % 1000000 * 1000}));
}

int main(void)
{
    int sockets[2], epoll = epoll_create1(0);
    struct timeval timeout = {0, 1 * MS};
    struct epoll_event event;
    char byte;
    MUST(epoll >= 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    MUST(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    sem_init(&never_posted, 0, 0);
    sem_init(&posted, 0, 0);
    pthread_t thread = start_thread(background, NULL);

    long end = clock_us(CLOCK_MONOTONIC) + 1000 * MS;
    while (clock_us(CLOCK_MONOTONIC) < end) {
        for (int i = 0; i < 5; i++) {
            for (int j = 0; j < 10; j++)
                short_waits();
            note(POLL, poll(NULL, 0, 1));
            note(EPOLL_WAIT, epoll_wait(epoll, &event, 1, 1));
            wants_post = 1;
            note(SEM_WAIT, sem_wait(&posted));
        }
        note(READ, read(sockets[0], &byte, 1));
    }
    stop = 1;
    join(thread);

    int *n = interrupted;
    for (int call = 0; call < CALLS; call++)
        CHECK(n[call] == 0,
              "EINTR: nanosleep %d, select %d, sem_timedwait %d, poll %d, epoll_wait %d, sem_wait "
              "%d, read %d",
              n[NANOSLEEP], n[SELECT], n[SEM_TIMEDWAIT], n[POLL], n[EPOLL_WAIT], n[SEM_WAIT],
              n[READ]);
    return ok();
}
