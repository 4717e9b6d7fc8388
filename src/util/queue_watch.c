#include "util/queue_watch.h"

#include "util/clock.h"
#include "util/proc.h"

enum { REST_FACTOR = 50 };

struct watched_thread {
    int64_t tid;
    struct schedule last;
};

struct queue_watch queue_watch_new(void)
{
    return (struct queue_watch){.threads = TABLE_MAP(struct watched_thread, last)};
}

void queue_watch_free(struct queue_watch *watch)
{
    table_clear(&watch->threads);
}

static void look_at_thread(struct queue_watch *watch, pid_t pid, pid_t tid)
{
    struct schedule now;
    if (!proc_schedule(pid, tid, &now))
        return;
    uint32_t id = table_intern(&watch->threads, &(struct watched_thread){.tid = tid});
    struct schedule *last = &((struct watched_thread *)table_at(&watch->threads, id))->last;
    if (now.cpu_ns < last->cpu_ns) /* another thread has its id */
        *last = (struct schedule){0};
    watch->cpu_ns += now.cpu_ns - last->cpu_ns;
    watch->queued_ns += MAX(now.queued_ns - last->queued_ns, 0);
    *last = now;
}

void queue_watch_look(struct queue_watch *watch, pid_t root, bool is_last)
{
    if (!is_last && clock_ns(CLOCK_MONOTONIC) < watch->next_look_ns)
        return;
    int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pid_list pids = {0}, tids = {0};
    vector_push(&pids, root);
    for (size_t i = 0; i < pids.count; i++) {
        tids.count = 0;
        proc_list_threads(pids.items[i], &tids);
        vector_each (tid, &tids)
            look_at_thread(watch, pids.items[i], *tid);
        proc_list_children(pids.items[i], &pids);
    }
    vector_free(&pids);
    vector_free(&tids);
    watch->next_look_ns = clock_ns(CLOCK_MONOTONIC) +
                          (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns) * REST_FACTOR;
}

int64_t queue_watch_unqueued_ns(const struct queue_watch *watch, int64_t elapsed_ns)
{
    /* Threads that want a CPU at the same time also wait at the same time. */
    double at_once = MAX((double)(watch->cpu_ns + watch->queued_ns) / (double)elapsed_ns, 1);
    return MAX(elapsed_ns - (int64_t)((double)watch->queued_ns / at_once), 1);
}
