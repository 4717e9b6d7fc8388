#include "slowdown.h"

#include "util/clock.h"
#include "util/proc.h"
#include "util/queue_watch.h"
#include "wire/slowdown.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

/* Competitors start once the command is this far ahead, which a host that spins never is... */
#define TOLERATED_LEAD_NS SLOWDOWN_CYCLE_NS
/* ...and spin for the whole of each cycle once it is this far ahead. */
#define FULL_DUTY_LEAD_NS (3 * SLOWDOWN_CYCLE_NS)
#define IDLE_AFTER_NS (200 * NS_PER_MS) /* in which the command neither ran nor queued */
#define PAGE_VALID_NS NS_PER_S

enum { MOST_COMPETITORS_PER_CPU = 32, MOST_COMPETITORS = 1024, COMPETITOR_STACK_BYTES = 256 << 10 };

struct slowdown {
    struct slowdown_settings settings;
    struct slowdown_page *page;
    struct queue_watch watch;
    int64_t cpu_ns;    /* of the command so far */
    int64_t taken_ns;  /* that, and the time that it queued for a CPU */
    int64_t worked_ns; /* that, less the time that it spun away */
    int64_t last_active_ns;
    double lead_ns; /* how much longer the command should have taken so far */

    bool has_competitors;
    VECTOR(pthread_t) competitors;
    _Atomic int64_t duty_ns; /* they spin for this long in each cycle, and end if it is negative */
};

static void *compete(void *argument)
{
    const struct slowdown *slowdown = argument;
    for (int64_t duty_ns; (duty_ns = slowdown->duty_ns) >= 0;) {
        int64_t left_ns = SLOWDOWN_CYCLE_NS - clock_ns(CLOCK_MONOTONIC) % SLOWDOWN_CYCLE_NS;
        if (left_ns > duty_ns)
            nanosleep(&(struct timespec){0, left_ns - duty_ns}, NULL);
    }
    return NULL;
}

/* Each stays on one CPU, so that the command finds no idle one to move to. */
static void start_competitors(struct slowdown *slowdown)
{
    const struct slowdown_settings *settings = &slowdown->settings;
    cpu_set_t allowed, one;
    slowdown->has_competitors = true;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, COMPETITOR_STACK_BYTES);
    int layers = fmin(2 * settings->factor * settings->plain_stretch, MOST_COMPETITORS_PER_CPU);
    for (int i = 0; i < layers * CPU_SETSIZE; i++) {
        int cpu = i % CPU_SETSIZE;
        if (!CPU_ISSET(cpu, &allowed) || (settings->cpu >= 0 && cpu != settings->cpu))
            continue;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        pthread_attr_setaffinity_np(&attributes, sizeof one, &one);
        pthread_t thread;
        if (slowdown->competitors.count == MOST_COMPETITORS ||
            pthread_create(&thread, &attributes, compete, slowdown) != 0)
            break;
        vector_push(&slowdown->competitors, thread);
    }
    pthread_attr_destroy(&attributes);
}

static struct slowdown_page *create_page(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    /* Written in full, since a host would die of SIGBUS if the disk had no room for its count. */
    static const struct slowdown_page empty;
    void *page = write(fd, &empty, sizeof empty) == sizeof empty
                     ? mmap(NULL, sizeof empty, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    close(fd);
    return page == MAP_FAILED ? NULL : page;
}

struct slowdown *slowdown_begin(const char *folder, struct slowdown_settings settings,
                                struct error *error)
{
    char *relative = concat(folder, "/slowdown", NULL);
    unlink(relative); /* a process that outlived the last run may still have it mapped */
    struct slowdown_page *page = create_page(relative);
    char *path = page ? lrealpath(relative) : NULL;
    if (!page)
        fail(error, "cannot write %s: %m", relative);
    free(relative);
    if (!page)
        return NULL;
    setenv(SLOWDOWN_VARIABLE, path, 1);
    free(path);

    page->percent = lround(100 * settings.factor);
    struct slowdown *slowdown = xcalloc(1, sizeof *slowdown);
    slowdown->settings = settings;
    slowdown->page = page;
    slowdown->watch = queue_watch_new();
    slowdown->lead_ns = settings.is_brief ? FULL_DUTY_LEAD_NS : 0;
    slowdown->last_active_ns = clock_ns(CLOCK_MONOTONIC);
    return slowdown;
}

/* Returns the CPU time of the tree, with that of the processes that ended between two looks. */
static int64_t look_at_command(struct queue_watch *watch, pid_t parent)
{
    pid_list pids = {0};
    proc_list_children(parent, &pids);
    vector_each (child, &pids)
        queue_watch_look(watch, *child, true);
    int64_t cpu_ns = 0;
    for (size_t i = 0; i < pids.count; i++) {
        pid_t pid = pids.items[i];
        int64_t own_ns = proc_cpu_ns(pid);
        cpu_ns += MAX(own_ns, 0) + proc_task_status(pid, pid).children_ns;
        proc_list_children(pid, &pids);
    }
    vector_free(&pids);
    return cpu_ns;
}

void slowdown_steer(struct slowdown *slowdown, pid_t parent)
{
    const struct slowdown_settings *settings = &slowdown->settings;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    slowdown->page->valid_until_ns = now_ns + PAGE_VALID_NS;
    int64_t cpu_ns = look_at_command(&slowdown->watch, parent);
    slowdown->cpu_ns = MAX(slowdown->cpu_ns, MAX(cpu_ns, slowdown->watch.cpu_ns));

    /* How long a process queued is lost if no look meets it, which errs towards too slow. */
    int64_t taken_ns = slowdown->cpu_ns + slowdown->watch.queued_ns - slowdown->taken_ns;
    int64_t worked_ns = slowdown->cpu_ns - slowdown->page->spun_ns - slowdown->worked_ns;
    slowdown->taken_ns += taken_ns;
    slowdown->worked_ns += worked_ns;
    slowdown->lead_ns += settings->factor * settings->plain_stretch * worked_ns - taken_ns;
    /* One part of the command is not to make up for how much another was slowed. */
    double most_ns = 2 * FULL_DUTY_LEAD_NS * settings->plain_stretch;
    slowdown->lead_ns = fmax(fmin(slowdown->lead_ns, most_ns), -TOLERATED_LEAD_NS);
    if (taken_ns)
        slowdown->last_active_ns = now_ns;

    double duty = (slowdown->lead_ns - TOLERATED_LEAD_NS) / (FULL_DUTY_LEAD_NS - TOLERATED_LEAD_NS);
    bool is_idle = now_ns - slowdown->last_active_ns > IDLE_AFTER_NS;
    slowdown->duty_ns =
        is_idle || settings->factor == 1 ? 0 : lround(fmax(fmin(duty, 1), 0) * SLOWDOWN_CYCLE_NS);
    if (slowdown->duty_ns && !slowdown->has_competitors)
        start_competitors(slowdown);
}

static bool is_unsampled(const struct profile *profile, const struct sample *sample)
{
    const char *name = profile_string(profile, profile_leaf(profile, sample->stack)->name);
    return strcmp(name, MARKER_UNSAMPLED) == 0;
}

/* Hosts leave that time out of their samples, so the profile has it as unsampled. A process that is
 * too short for exact accounts has some of it in its samples all the same. */
static void remove_spun_time(struct profile *profile, double spun_ns)
{
    struct metric *metric = first_metric(profile);
    double unsampled_ns = 0;
    samples_each (sample, metric)
        unsampled_ns += is_unsampled(profile, sample) ? sample->value : 0;
    double sampled_ns = (double)metric_total(metric) - unsampled_ns;
    double unsampled_part = fmax(1 - spun_ns / fmax(unsampled_ns, 1), 0);
    double sampled_part = fmax(1 - fmax(spun_ns - unsampled_ns, 0) / fmax(sampled_ns, 1), 0);
    for (uint32_t i = 0; i < metric->samples.count; i++) {
        struct sample *sample = table_at(&metric->samples, i);
        sample->value = llround(sample->value *
                                (is_unsampled(profile, sample) ? unsampled_part : sampled_part));
    }
}

double slowdown_end(struct slowdown *slowdown, struct profile *profile)
{
    unsetenv(SLOWDOWN_VARIABLE);
    slowdown->page->valid_until_ns = 0;
    slowdown->duty_ns = -1;
    vector_each (thread, &slowdown->competitors)
        pthread_join(*thread, NULL);

    double by_spinning = 1, by_queueing = 1, with_spin_ns = 0;
    if (profile) {
        with_spin_ns = metric_total(first_metric(profile));
        remove_spun_time(profile, slowdown->page->spun_ns);
        by_spinning = with_spin_ns / fmax(metric_total(first_metric(profile)), 1);
    }
    /* A process whose parent has ended is out of the watch's sight. */
    if (slowdown->watch.cpu_ns && slowdown->cpu_ns > with_spin_ns / 2)
        by_queueing += (double)slowdown->watch.queued_ns / slowdown->watch.cpu_ns;

    munmap(slowdown->page, sizeof *slowdown->page);
    queue_watch_free(&slowdown->watch);
    vector_free(&slowdown->competitors);
    free(slowdown);
    return by_spinning * by_queueing;
}
