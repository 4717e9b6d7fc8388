#include "collect/sources/tasks/agent_tasks.h"

#include "collect/sources/stacks/stack_reader.h"
#include "profile/languages.h"

static void *open_reader(struct remote *remote)
{
    vector_each (known, &remote->mappings) {
        const struct language *language = language_of_runtime_file(known->mapping.path);
        if (language && language->agent_lists_tasks)
            return stack_reader_new(remote);
    }
    return NULL;
}

static void add_task(void *look, const struct reader_task *task)
{
    task_look_add(look, &(struct suspended_task){task->frames, task->frame_count, task->count,
                                                 task->reason, .is_idle = task->is_idle});
}

static void look_at_tasks(void *reader, struct task_look *look)
{
    look->task_count += stack_reader_read_tasks(reader, look->wants_all, add_task, look);
    look->helper_cpu_ns += stack_reader_take_cost(reader);
}

static void close_reader(void *reader)
{
    stack_reader_free(reader);
}

const struct task_reader agent_task_reader = {open_reader, look_at_tasks, close_reader};
