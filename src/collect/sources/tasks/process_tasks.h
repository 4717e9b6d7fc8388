/* The suspended tasks of one program, in whichever runtimes it has. For event=await and dumps. */
#ifndef WICK_COLLECT_SOURCES_TASKS_PROCESS_TASKS_H
#define WICK_COLLECT_SOURCES_TASKS_PROCESS_TASKS_H

#include "collect/sources/tasks/task_reader.h"

struct process_tasks *process_tasks_new(struct remotes *remotes, uint32_t pid, const char *program);
void process_tasks_free(struct process_tasks *tasks);

/* Sends the tasks to the aggregator. The caller gives all of the look but its remote. */
void process_tasks_look(struct process_tasks *tasks, struct task_look *look);

#endif
