/* The tasks of runtimes whose agents list them, in a reader process. */
#ifndef WICK_COLLECT_SOURCES_TASKS_AGENT_TASKS_H
#define WICK_COLLECT_SOURCES_TASKS_AGENT_TASKS_H

#include "collect/sources/tasks/task_reader.h"

extern const struct task_reader agent_task_reader;

#endif
