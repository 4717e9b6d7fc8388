/* Plain epoll loops, each of which acts out the argument that names it. */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PLANT __attribute__((noinline)) static void
#define KEEP_FRAME __asm__ volatile("" : : "r"(__func__))

static int loop;
static char gate[PATH_MAX]; /* a named pipe that planted_block first reads to its end, or empty */

static void poll_for(int fd, int times, int ms)
{
    struct epoll_event event;
    while (times--)
        epoll_wait(fd, &event, 1, ms);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

PLANT planted_loop(void)
{
    for (double end = now() + 0.3; now() < end;)
        KEEP_FRAME;
}

PLANT planted_block(void)
{
    int fd = open(gate, O_RDONLY);
    if (fd >= 0 && read(fd, &(char){0}, 1) == 0)
        close(fd);
    usleep(300000);
    KEEP_FRAME;
}

PLANT planted_nested(void)
{
    volatile char frame[1024] = "";
    int inner = epoll_create1(frame[0]);
    poll_for(inner, 10, 30);
    close(inner);
    KEEP_FRAME;
}

PLANT planted_condition(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += deadline.tv_nsec >= 700000000;
    deadline.tv_nsec = (deadline.tv_nsec + 300000000) % 1000000000;
    pthread_mutex_lock(&mutex);
    pthread_cond_timedwait(&condition, &mutex, &deadline);
    KEEP_FRAME;
}

PLANT planted_hang(void)
{
    sleep(60);
    KEEP_FRAME;
}

static void *take_turns_polling(void *unused)
{
    static pthread_mutex_t leader = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 2; i++) {
        pthread_mutex_lock(&leader);
        poll_for(loop, 1, 250);
        pthread_mutex_unlock(&leader);
        usleep(1000);
    }
    return NULL;
}

static void *poll_between_jobs(void *unused)
{
    int own = epoll_create1(0);
    for (int i = 0; i < 3; i++) {
        poll_for(own, 1, 1);
        planted_condition();
    }
    return NULL;
}

static void *peek_between_sleeps(void *unused)
{
    int own = epoll_create1(0);
    for (int i = 0; i < 3; i++) {
        poll_for(own, 1, 0);
        planted_block();
    }
    return NULL;
}

static pthread_key_t inner_key;

/* It waits for the last round of destructors. */
static void close_inner(void *inner)
{
    static int rounds;
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(inner_key, inner);
    else
        close(*(int *)inner);
}

PLANT poll_inner(void)
{
    static int inner;
    volatile char frame[1024] = "";
    inner = epoll_create1(frame[0]);
    pthread_key_create(&inner_key, close_inner);
    pthread_setspecific(inner_key, &inner);
    poll_for(inner, 1, 1);
    KEEP_FRAME;
}

static void *leave_loops_open(void *unused)
{
    poll_for(epoll_create1(0), 1, 1);
    poll_inner();
    return NULL;
}

static void run_pool(void)
{
    void *(*const jobs[])(void *) = {take_turns_polling, take_turns_polling, poll_between_jobs,
                                     peek_between_sleeps, leave_loops_open};
    pthread_t threads[5];
    for (int i = 0; i < 5; i++)
        pthread_create(&threads[i], NULL, jobs[i], NULL);
    for (int i = 0; i < 5; i++)
        pthread_join(threads[i], NULL);
}

static sigjmp_buf way_out;

static void jump_out(int signo)
{
    siglongjmp(way_out, 1);
}

static void leave_a_poll(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigset_t alarm = none;
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    signal(SIGALRM, jump_out);
    raise(SIGALRM);
    if (sigsetjmp(way_out, 1) == 0)
        epoll_pwait(loop, &(struct epoll_event){0}, 1, -1, &none);
}

static void *poll_for_ever(void *unused)
{
    poll_for(loop, 1, -1);
    return NULL;
}

static void cancel_a_poller(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, poll_for_ever, NULL);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*act)(void);
    } acts[] = {{"loop", planted_loop},           {"block", planted_block},
                {"nested", planted_nested},       {"hang", planted_hang},
                {"condition", planted_condition}, {"pool", run_pool},
                {"jump", leave_a_poll},           {"cancel", cancel_a_poller}};
    loop = epoll_create1(0);
    for (int i = 1; i < argc; i++) {
        poll_for(loop, 20, 1);
        for (size_t j = 0; j < sizeof acts / sizeof *acts; j++)
            if (strcmp(argv[i], acts[j].name) == 0)
                acts[j].act();
        poll_for(loop, 1, 1);
        if (strcmp(argv[i], "replace") == 0) {
            close(loop);
            planted_block();
            loop = epoll_create1(0);
        } else if (strcmp(argv[i], "fork") == 0) {
            if (fork() == 0)
                _exit(usleep(200000));
            wait(NULL);
        } else if (strcmp(argv[i], "shutdown") == 0) {
            planted_block();
        } else if (strcmp(argv[i], "serve") == 0) {
            epoll_ctl(loop, EPOLL_CTL_ADD, 0, &(struct epoll_event){.events = EPOLLIN});
            dprintf(1, "ready\n");
            while (poll_for(loop, 1, -1), read(0, gate, sizeof gate - 1) > 0) {
                gate[strcspn(gate, "\n")] = '\0';
                planted_block();
                poll_for(loop, 1, 0);
                dprintf(1, "done\n");
            }
        }
    }
}
