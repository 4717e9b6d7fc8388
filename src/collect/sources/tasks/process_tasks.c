#include "collect/sources/tasks/process_tasks.h"

#include "collect/sources/goroutines/goroutines.h"
#include "collect/sources/tasks/agent_tasks.h"
#include "common/macros.h"
#include "profile/languages.h"
#include "util/clock.h"

#include <stdio.h>

/* A program maps most of its modules while it is young, so searches grow rarer with its age. */
#define MAX_SEARCH_GAP_NS (2 * NS_PER_S)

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

static void search_for_runtimes(struct process_tasks *tasks, int64_t now_ns)
{
    struct remote *remote = tasks->remote;
    uint64_t arrivals = remote->arrivals;
    tasks->next_search_ns =
        now_ns + MIN((now_ns - tasks->start_ns) / AGE_PER_GAP, MAX_SEARCH_GAP_NS);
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
