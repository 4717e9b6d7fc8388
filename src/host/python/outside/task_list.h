/* Lists the tasks of asyncio for host/python/outside/task_picker.h. */
#ifndef WICK_HOST_PYTHON_OUTSIDE_TASK_LIST_H
#define WICK_HOST_PYTHON_OUTSIDE_TASK_LIST_H

#include <stdbool.h>

/* Returns whether it has listed all of them. If not, the picker already knows the rest. */
bool task_list_read(void);

#endif
