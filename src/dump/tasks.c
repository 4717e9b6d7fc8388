/* The suspended tasks and goroutines of a dump, which are on no thread. */
#include "collect/sources/tasks/process_tasks.h"
#include "common/macros.h"
#include "dump/wording.h"
#include "profile/known_values.h"
#include "profile/metrics.h"
#include "profile/task_states.h"
#include "util/clock.h"

#include <inttypes.h>

/* As a thread does, each task counts as one in collapsed stacks. */
#define TASK_WEIGHT_NS NS_PER_MS

void dump_read_tasks(const struct dump *dump, struct remotes *remotes)
{
    vector_each (process, &dump->processes) {
        if (process->is_unreadable)
            continue;
        struct process_tasks *tasks = process_tasks_new(remotes, process->pid, process->program);
        process_tasks_look(tasks, &(struct task_look){.wants_all = true,
                                                      .time_ns = clock_ns(CLOCK_MONOTONIC),
                                                      .span_ns = TASK_WEIGHT_NS});
        process_tasks_free(tasks);
    }
}

/* Tasks of one process that wait at the same stack, for the same reason. */
struct group {
    const char *reason; /* the profile's own copy, so that its address is a key */
    stack_id stack;
    uint32_t pid;
    int64_t count;
    bool is_idle;
};

static int compare_groups(const void *a, const void *b)
{
    const struct group *left = a, *right = b;
    if (left->is_idle != right->is_idle)
        return left->is_idle - right->is_idle;
    return (left->count < right->count) - (left->count > right->count);
}

static void print_group(FILE *out, const struct dump *dump, const struct group *group)
{
    fprintf(out, "\n%" PRId64 " task%s %s", group->count, group->count == 1 ? "" : "s",
            group->is_idle ? "idle" : "waiting");
    if (*group->reason) {
        fputs(" (", out);
        put_printable(out, group->reason);
        fputc(')', out);
    }
    fputs(" in ", out);
    put_process(out, dump, (pid_t)group->pid);
    fputc('\n', out);
    put_stack(out, dump->profile, group->stack);
}

void dump_print_tasks(FILE *out, const struct dump *dump)
{
    const struct profile *profile = dump->profile;
    struct table groups = TABLE_MAP(struct group, count);
    int64_t total = 0;
    samples_each (sample, profile_find_metric(profile, known_values[VALUE_AWAIT].name)) {
        struct group key = {task_reason(profile, sample->origin), sample->stack,
                            profile_origin(profile, sample->origin)->pid, 0,
                            task_is_idle(profile, sample->origin)};
        ((struct group *)table_at(&groups, table_intern(&groups, &key)))->count +=
            sample->value / TASK_WEIGHT_NS;
        total += sample->value / TASK_WEIGHT_NS;
    }
    if (groups.count) {
        qsort(groups.items, groups.count, sizeof(struct group), compare_groups);
        fprintf(out, "\n%" PRId64 " suspended task%s, each with the callers that await it.\n",
                total, total == 1 ? "" : "s");
    }
    for (uint32_t i = 0; i < groups.count; i++)
        print_group(out, dump, table_at(&groups, i));
    table_clear(&groups);
}
