/* Usage: hangs KIND. Prints "ready", and hangs in that way. As a library, it lends its locks. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone))

static pthread_mutex_t mutexes[] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static _Atomic int holders;
static pthread_t threads[1000];
static int ends[2];
static volatile long sink;

static void await_other_holder(void)
{
    for (holders++; holders < 2;)
        usleep(1000);
}

void lock_one(long index);
FRAME void lock_one(long index)
{
    sink += pthread_mutex_lock(&mutexes[index]);
}

void *lock_both(void *first);
FRAME void *lock_both(void *first)
{
    lock_one((long)first);
    await_other_holder();
    lock_one(!first);
    return (void *)sink;
}

FRAME static void *lock_with_timeout(void *first)
{
    lock_one((long)first);
    await_other_holder();
    sink += pthread_mutex_timedlock(&mutexes[!first], &(struct timespec){time(NULL) + 999, 0});
    return NULL;
}

FRAME static void *lock_mixed(void *is_writer)
{
    sink += is_writer ? pthread_rwlock_wrlock(&rwlock) : pthread_mutex_lock(mutexes);
    await_other_holder();
    sink += is_writer ? pthread_mutex_lock(mutexes) : pthread_rwlock_rdlock(&rwlock);
    return NULL;
}

FRAME static void *lock_stream(void *is_first)
{
    is_first ? flockfile(stderr) : lock_one(0);
    await_other_holder();
    is_first ? lock_one(0) : flockfile(stderr);
    return (void *)sink;
}

FRAME static void *join_main(void *second)
{
    sink += second ? pthread_join(threads[0], NULL) : pthread_mutex_lock(mutexes);
    return NULL;
}

FRAME static void *take_turns(void *pause_us)
{
    for (;;) {
        lock_one(0);
        usleep((long)pause_us);
        pthread_mutex_unlock(mutexes);
    }
    return NULL;
}

FRAME static void *read_slowly(void *unused)
{
    sleep(999);
    return (void *)read(ends[0], &(char){0}, 1);
}

FRAME static void fill_pipe(void)
{
    static char bytes[1 << 20];
    sink += write(ends[1], bytes, sizeof bytes);
}

/* A file gets its byte once it is locked. */
FRAME static void lock_files(const char *first, const char *second)
{
    int fd = open(first, O_CREAT | O_RDWR, 0600);
    flock(fd, LOCK_EX);
    sink += write(fd, "", 1);
    for (struct stat status; stat(second, &status) < 0 || !status.st_size;)
        usleep(1000);
    sink += flock(open(second, O_RDWR), LOCK_EX);
}

/* Of three processes, the first holds a byte that nobody wants. */
FRAME static void lock_ranges(void)
{
    int fd = open("a", O_CREAT | O_RDWR, 0600);
    struct flock lock = {.l_type = F_WRLCK, .l_len = 1};
    for (int i = 0; i < 3; i++, lock.l_start = 5) {
        sink += fcntl(fd, F_SETLKW, &lock);
        if (fork())
            pause();
    }
}

FRAME static void spin(void)
{
    for (;;)
        sink++;
}

FRAME static void await_vfork(void)
{
    if (vfork() == 0)   /* NOLINT(*vfork): it is the plainest uninterruptible sleep */
        _exit(pause()); /* NOLINT(*Vfork) */
    sink++;
}

static void run_threads(void *(*function)(void *), long count, long scale)
{
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, function, (void *)(i * scale));
    pthread_join(threads[count - 1], NULL);
}

static void run_pipe(int has_reader, int sends_file)
{
    sink += pipe(ends);
    if (fork() == 0) {
        close(ends[0]);
        int fd = open("/proc/self/exe", O_RDONLY);
        while (sends_file && sendfile(ends[1], fd, &(off_t){0}, 4096) > 0)
            sink++;
        fill_pipe();
    }
    close(ends[1]);
    if (has_reader)
        pthread_create(threads, NULL, read_slowly, NULL);
    wait(NULL);
}

static void init_with_inheritance(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(mutex, &kind);
}

FRAME static void *hold_for_long(void *mutex)
{
    sink += pthread_mutex_lock(mutex);
    await_other_holder();
    sleep(999);
    return NULL;
}

FRAME static void lock_local(void)
{
    pthread_mutex_t mutex;
    init_with_inheritance(&mutex);
    pthread_create(threads, NULL, hold_for_long, &mutex);
    await_other_holder();
    sink += pthread_mutex_lock(&mutex);
}

static void *lock_first(void *unused)
{
    lock_one(0);
    return NULL;
}

static void give_up(int signal)
{
    _exit(signal);
}

int main(int count, char **words)
{
#define IS(kind) (strcmp(words[1], kind) == 0)
    sink += write(STDOUT_FILENO, "ready\n", 6);
    if (IS("mutexes") || IS("timeouts") || IS("rwlock")) {
        run_threads(IS("mutexes")  ? lock_both
                    : IS("rwlock") ? lock_mixed
                                   : lock_with_timeout,
                    2, 1);
    } else if (IS("inheritance")) {
        init_with_inheritance(&mutexes[0]);
        init_with_inheritance(&mutexes[1]);
        run_threads(lock_both, 2, 1);
    } else if (IS("local")) {
        lock_local();
    } else if (IS("ranges")) {
        lock_ranges();
    } else if (IS("stream")) {
        run_threads(lock_stream, 2, 1);
    } else if (IS("alarm")) {
        signal(SIGALRM, give_up);
        alarm(999);
        run_pipe(0, 0);
    } else if (IS("join")) {
        lock_one(0);
        run_threads(join_main, 2, 1);
    } else if (IS("ended_main")) {
        lock_one(0);
        pthread_create(threads, NULL, lock_first, NULL);
        pthread_exit(NULL);
    } else if (IS("self")) {
        lock_one(0);
        lock_one(0);
    } else if (IS("busy") || IS("crowd")) {
        run_threads(take_turns, IS("busy") ? 4 : 1000, IS("busy") ? 300 : 9000000);
    } else if (IS("pipe") || IS("slow_reader") || IS("sendfile")) {
        run_pipe(IS("slow_reader"), IS("sendfile"));
    } else if (IS("own_pipe")) {
        sink += pipe(ends) + read(ends[0], &(char){0}, 1);
    } else if (IS("files")) {
        int is_child = fork() == 0;
        lock_files(is_child ? "a" : "b", is_child ? "b" : "a");
    } else if (IS("vfork")) {
        await_vfork();
    }
    spin();
}
