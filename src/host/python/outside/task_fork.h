/* Before 3.14, the child of a fork lists copies of its parent's tasks, which never run there. */
#ifndef WICK_HOST_PYTHON_OUTSIDE_TASK_FORK_H
#define WICK_HOST_PYTHON_OUTSIDE_TASK_FORK_H

#include <stdbool.h>
#include <stdint.h>

/* forked_pid is that of struct reader_thread. */
void task_fork_begin_look(uint32_t forked_pid);

/* Whether the process is a fork, and has not been seen to run the loop of this task. */
bool task_is_inherited(uint64_t task);

#endif
