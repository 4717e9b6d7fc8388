#include "collect/sources/tasks/process_tasks.h"

#include "collect/sources/goroutines/goroutines.h"
#include "collect/sources/tasks/agent_tasks.h"
#include "common/macros.h"
#include "profile/languages.h"
#include "util/clock.h"
#include "util/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A program maps most of its modules while it is young, so searches grow rarer with its age. */
#define MAX_SEARCH_GAP_NS (2 * NS_PER_S)

/* Under Yama, a program lets the worker trace it only once it has joined. */
#define JOINING_NS (200 * NS_PER_MS)

enum { AGE_PER_GAP = 4 };

static const struct task_reader *const readers[] = {
    &goroutine_reader,
    &agent_task_reader,
    NULL,
};

struct process_tasks {
    struct remote *remote;
    void *opened[COUNT_OF(readers)];
    int64_t start_ns, next_search_ns;
};

struct process_tasks *process_tasks_new(struct remotes *remotes, uint32_t pid, const char *program)
{
    struct process_tasks *tasks = xcalloc(1, sizeof *tasks);
    tasks->remote = remote_new(remotes, pid, NULL);
    tasks->start_ns = clock_ns(CLOCK_MONOTONIC);
    snprintf(tasks->remote->program, sizeof tasks->remote->program, "%s", program);
    return tasks;
}

void process_tasks_free(struct process_tasks *tasks)
{
    for (size_t i = 0; readers[i]; i++)
        if (tasks->opened[i])
            readers[i]->close(tasks->opened[i]);
    remote_free(tasks->remote);
    free(tasks);
}

static void note_unseen_tasks(const struct remote *remote)
{
    vector_each (known, &remote->mappings) {
        const struct language *language = language_of_runtime_file(known->mapping.path);
        if (language && language->unseen_tasks)
            aggregator_add_note(remote->remotes->aggregator, "%s", language->unseen_tasks);
    }
}

/* The files of a process that is ending belong to root too. */
static bool is_forbidden(pid_t pid)
{
    int fd = proc_open(proc_live_thread(pid), "mem", O_RDONLY);
    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == EACCES && proc_task_status(pid, pid).is_live;
}

static void search_for_runtimes(struct process_tasks *tasks, int64_t now_ns)
{
    struct remote *remote = tasks->remote;
    uint64_t arrivals = remote->arrivals;
    tasks->next_search_ns =
        now_ns + MIN((now_ns - tasks->start_ns) / AGE_PER_GAP, MAX_SEARCH_GAP_NS);
    bool has_reader = false; /* which keeps its access, or has its own note */
    for (size_t i = 0; readers[i]; i++)
        has_reader |= tasks->opened[i] != NULL;
    if (!has_reader && is_forbidden((pid_t)remote->pid)) {
        if (now_ns - tasks->start_ns > JOINING_NS)
            aggregator_add_note(
                remote->remotes->aggregator,
                "Any tasks or goroutines of %s are missing: only a user who may trace "
                "a process can read them.",
                remote->program);
        return;
    }
    remote_read_mappings(remote);
    if (remote->arrivals == arrivals)
        return;
    note_unseen_tasks(remote);
    for (size_t i = 0; readers[i]; i++)
        tasks->opened[i] = tasks->opened[i] ?: readers[i]->open(remote);
}

void process_tasks_look(struct process_tasks *tasks, struct task_look *look)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns >= tasks->next_search_ns)
        search_for_runtimes(tasks, now_ns);
    look->remote = tasks->remote;
    for (size_t i = 0; readers[i]; i++)
        if (tasks->opened[i])
            readers[i]->look(tasks->opened[i], look);
}
