/* Uses the C API in the way that its argument names. Built to be linked, or with -DWITH_DLOPEN to
 * load the library that LIBWICK names. Outputs go to the working directory. */
#include <wick.h>

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_DLOPEN
static void *library;

static void *find(const char *name)
{
    if (!library)
        library = dlopen(getenv("LIBWICK"), RTLD_NOW); /* NOLINT: the test sets it */
    return dlsym(library, name);
}
#define API(name) ((__typeof__(&wick_##name))find("wick_" #name))
#else
#define API(name) wick_##name
#endif

#define CHECK(condition)                                                              \
    do {                                                                              \
        if (!(condition)) {                                                           \
            fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition, API(error)()); \
            exit(1);                                                                  \
        }                                                                             \
    } while (0)
#define MUST(call) CHECK((call) == 0)
#define FAILS(call, words) CHECK((call) == -1 && strstr(API(error)(), words))

enum { THREADS = 3 };

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* A function that spins for so much CPU time. The line keeps two from being folded into one. */
#define SPINNER(name)                                       \
    __attribute__((noinline)) static void name(double ms)   \
    {                                                       \
        for (double end = cpu_ms() + ms; cpu_ms() < end;)   \
            for (volatile int i = 0; i < 50000 + __LINE__;) \
                i++;                                        \
    }
SPINNER(set_up)
SPINNER(first)
SPINNER(second)
SPINNER(tear_down)

static void start_threads(pthread_t *threads, void *(*work)(void *))
{
    for (size_t i = 0; i < THREADS; i++)
        MUST(pthread_create(&threads[i], NULL, work, (void *)i));
}

static void join_threads(const pthread_t *threads)
{
    for (size_t i = 0; i < THREADS; i++)
        MUST(pthread_join(threads[i], NULL));
}

static void cases(void)
{
    set_up(60);
    MUST(API(start)("output=first.folded,interval=1ms"));
    first(100);
    MUST(API(stop)());
    MUST(access("first.folded", R_OK));
    set_up(60);
    MUST(API(start)("output=second.folded,interval=1ms"));
    second(100);
    MUST(API(stop)());
    tear_down(60);
}

static void pausing(void)
{
    MUST(API(start)("output=out.folded,interval=1ms,paused"));
    for (int i = 0; i < 4; i++) {
        set_up(30);
        MUST(API(resume)());
        MUST(API(resume)());
        first(40);
        MUST(API(pause)());
        MUST(API(pause)());
    }
    tear_down(30);
    MUST(API(stop)());
}

static void writing(void)
{
    MUST(API(start)("output=out.folded,interval=1ms"));
    first(100);
    MUST(API(write)("early.folded"));
    MUST(access("early.folded", R_OK));
    MUST(chdir("/"));
    second(100); /* and exits without a stop */
}

static pthread_barrier_t barrier;

static void *wait_and_work(void *unused)
{
    set_up(30);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    first(60);
    return NULL;
}

static void *work_at_once(void *unused)
{
    second(60);
    return NULL;
}

static void threads(void)
{
    pthread_t early[THREADS], late[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    start_threads(early, wait_and_work);
    pthread_barrier_wait(&barrier);
    MUST(API(start)("output=out.folded,interval=1ms"));
    pthread_barrier_wait(&barrier);
    start_threads(late, work_at_once);
    join_threads(early);
    join_threads(late);
    MUST(API(stop)());
}

static void *work_with_label(void *index)
{
    char value[] = {'0' + (size_t)index, '\0'};
    MUST(API(set_label)("worker", value));
    value[0] = 'x';
    second(index == (void *)1 ? 300 : 50);
    return NULL;
}

static void labels(void)
{
    pthread_t workers[THREADS];
    MUST(API(set_label)("suite", "a, b=c"));
    MUST(API(start)("output=out.pb.gz,interval=1ms"));
    MUST(API(set_label)("case", "one"));
    first(160);
    start_threads(workers, work_with_label);
    MUST(API(set_label)("case", "two"));
    set_up(160);
    MUST(API(set_label)("case", NULL));
    tear_down(80);
    join_threads(workers);
    MUST(API(stop)());
}

static void *has_no_error(void *unused)
{
    CHECK(!*API(error)());
    FAILS(API(write)(""), "no path");
    return NULL;
}

static void label_errors(void)
{
    char text[129] = {0};
    memset(text, 'k', 128);
    FAILS(API(set_label)(NULL, "v"), "key");
    FAILS(API(set_label)("", "v"), "key");
    FAILS(API(set_label)(text + 128 - 32, "v"), "31");
    FAILS(API(set_label)("k", text), "127");
    MUST(API(set_label)(text + 128 - 31, text + 1));
    for (char key[] = "2"; key[0] <= '8'; key[0]++)
        MUST(API(set_label)(key, ""));
    FAILS(API(set_label)("9", "v"), "at most 8");
    MUST(API(set_label)("absent", NULL));
    MUST(API(set_label)("2", NULL));
    MUST(API(set_label)("9", "v"));
}

static void errors(void)
{
    FAILS(API(stop)(), "no recording");
    FAILS(API(pause)(), "no recording");
    FAILS(API(resume)(), "no recording");
    FAILS(API(write)("out.folded"), "no recording");
    FAILS(API(start)("intervall=1ms"), "interval");
    FAILS(API(start)("interval=1ns"), "100us");
    FAILS(API(start)("output=out.png"), "out.png");
    FAILS(API(start)("output=missing/out.html"), "missing/out.html");
    pthread_t others[THREADS];
    start_threads(others, has_no_error);
    join_threads(others);
    CHECK(strstr(API(error)(), "missing/out.html"));
    label_errors();

    MUST(API(start)("output=out.folded,interval=1ms"));
    FAILS(API(start)("output=other.folded"), "already");
    first(50);
    FAILS(API(write)(NULL), "no path");
    FAILS(API(write)("out.png"), "out.png");
    FAILS(API(write)("missing/out.html"), "missing/out.html");
    first(50);
    MUST(API(stop)());
    FAILS(API(stop)(), "no recording");
}

static void *call_everything(void *unused)
{
    for (int i = 0; i < 15; i++) {
        CHECK(API(start)("output=out.folded") == 0 || strstr(API(error)(), "already"));
        MUST(API(set_label)("round", i % 2 ? "odd" : NULL));
        first(1);
        CHECK(API(pause)() == 0 || strstr(API(error)(), "no recording"));
        CHECK(API(resume)() == 0 || strstr(API(error)(), "no recording"));
        CHECK(API(write)("now.folded") == 0 || strstr(API(error)(), "no recording"));
        CHECK(API(stop)() == 0 || strstr(API(error)(), "no recording"));
    }
    return NULL;
}

static void racing(void)
{
    pthread_t racers[THREADS];
    start_threads(racers, call_everything);
    join_threads(racers);
}

static void forking(void)
{
    MUST(API(start)("output=out.folded,interval=1ms"));
    pid_t child = fork();
    if (child == 0) {
        second(80);
        exit(0);
    }
    int status;
    CHECK(wait(&status) == child && status == 0);
    first(80);
    MUST(API(stop)());
}

/* Each stop is followed by a copy of the file as it is at that moment. */
static void daemonizing(void)
{
    MUST(API(start)("output=out.folded,interval=1ms"));
    pid_t child = fork();
    if (child == 0) {
        set_up(80);
        MUST(API(stop)());
        MUST(link("out.folded", "child.folded"));
        exit(0);
    }
    CHECK(wait(NULL) == child);
    first(80);
    MUST(daemon(1, 1));
    second(80);
    MUST(API(stop)());
    MUST(link("out.folded", "daemon.folded"));
    tear_down(60);
}

static void earlier_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        set_up(200);
        _exit(0);
    }
    MUST(waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT));
    MUST(API(start)("output=out.folded,interval=1ms"));
    first(100);
    CHECK(wait(NULL) == child);
    MUST(API(stop)());
}

static void only_set_up(void)
{
    set_up(300);
}

static void exec_in_pause(void)
{
    MUST(API(start)("output=out.folded,interval=1ms"));
    MUST(API(pause)());
    if (fork() == 0)
        _exit(execl("/proc/self/exe", "child", "only_set_up", NULL));
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    MUST(API(resume)());
    first(100);
    MUST(API(stop)());
}

/* With one after the other, then with both at once. */
static void both_stopping(void)
{
    MUST(API(start)("output=fifo.folded,interval=1ms"));
    if (fork() == 0) {
        set_up(80);
        MUST(API(stop)());
        exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    first(80);
    MUST(API(stop)());

    for (int round = 0; round < 10; round++) {
        MUST(API(start)("output=out.folded"));
        pid_t child = fork();
        second(5);
        MUST(API(stop)());
        if (child == 0)
            exit(0);
        CHECK(wait(&status) == child && status == 0);
    }
}

static atomic_bool load_is_over;

static void *short_task(void *unused)
{
    MUST(API(set_label)("task", "short"));
    second(0.2);
    return NULL;
}

/* One thread lives through every cycle, and others come and go all the time. */
static void *make_load(void *index)
{
    while (!load_is_over) {
        pthread_t task;
        first(0.3);
        if (!index && pthread_create(&task, NULL, short_task, NULL) == 0)
            pthread_join(task, NULL);
        usleep(2000);
    }
    return NULL;
}

static int count_lines(const char *path, const char *start)
{
    int count = 0;
    char line[8192];
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file))
        count += strncmp(line, start, strlen(start)) == 0;
    if (file)
        fclose(file);
    return count;
}

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static void print_resources(void)
{
    char sizes[256] = {0};
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm && fgets(sizes, sizeof sizes, statm));
    fclose(statm);
    printf("{\"heap\": %zu, \"pages\": %ld, \"mappings\": %d, \"descriptors\": %d, "
           "\"timers\": %d}\n",
           mallinfo2().uordblks, strtol(sizes, NULL, 10), count_lines("/proc/self/maps", ""),
           count_entries("/proc/self/fd"), count_lines("/proc/self/timers", "ID:"));
}

static void run_cycles(long count)
{
    pthread_t load[THREADS];
    load_is_over = false;
    start_threads(load, make_load);
    for (long i = 0; i < count; i++) {
        MUST(API(start)("output=out.folded,interval=100us"));
        first(0.5);
        MUST(API(stop)());
    }
    load_is_over = true;
    join_threads(load);
}

static void *meet(void *unused)
{
    pthread_barrier_wait(&barrier);
    return NULL;
}

/* A thread's memory is kept for the next, and chance decides how many the load has at once. */
static void gather_more_threads_than_the_load_has(void)
{
    enum { GROUPS = 4 };
    pthread_t crowd[GROUPS][THREADS];
    pthread_barrier_init(&barrier, NULL, GROUPS * THREADS);
    MUST(API(start)("output=out.folded"));
    for (int i = 0; i < GROUPS; i++)
        start_threads(crowd[i], meet);
    for (int i = 0; i < GROUPS; i++)
        join_threads(crowd[i]);
    MUST(API(stop)());
}

static void cycles(void)
{
    const char *count = getenv("CYCLES");
    mallopt(M_ARENA_MAX, 1); /* a new arena would look like a leak */
    setvbuf(stdout, NULL, _IONBF, 0);
    gather_more_threads_than_the_load_has();
    run_cycles(20);
    print_resources();
    run_cycles(count ? strtol(count, NULL, 10) : 0);
    print_resources();
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
}

/* For `wick record`, whose recording these calls steer. */
static void steering(void)
{
    set_up(60);
    MUST(API(resume)());
    first(100);
    MUST(API(pause)());
    tear_down(60);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"cases", cases},
        {"pausing", pausing},
        {"writing", writing},
        {"threads", threads},
        {"labels", labels},
        {"errors", errors},
        {"racing", racing},
        {"forking", forking},
        {"cycles", cycles},
        {"steering", steering},
        {"daemonizing", daemonizing},
        {"both_stopping", both_stopping},
        {"earlier_child", earlier_child},
        {"only_set_up", only_set_up},
        {"exec_in_pause", exec_in_pause},
    };
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
