/* Picks a fair sample of a runtime's tasks at each look.
 *
 * A few busy tasks among thousands of idle ones would hardly ever be picked at random. So tasks are
 * sorted into strata by the stack that they had when they were last picked, and each stratum gets
 * the same number of picks. A pick stands for its share of its stratum, so totals have no bias. */
#ifndef WICK_HOST_PYTHON_OUTSIDE_TASK_PICKER_H
#define WICK_HOST_PYTHON_OUTSIDE_TASK_PICKER_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_KNOWN_TASKS = 1 << 19 };

/* Returns a hash of the stack of a task that stands for `count`, or 0 if the task has ended. */
typedef uint64_t task_visitor(uint64_t task, double count);

/* Begins a look. */
void task_picker_begin(task_visitor *visit);

/* Says that a task exists, and may visit it. Returns whether it was known, with the same tag. */
bool task_picker_list(uint64_t task, uint32_t tag);

/* Ends a look. With is_whole_list, tasks that it did not list have ended. If not, the visitor finds
 * that out. Returns how many tasks are known. */
uint32_t task_picker_pick(bool is_whole_list, bool wants_all);

#endif
