/* The parked goroutines of a Go program. Nothing is stopped: a goroutine's stack is copied, and
 * counts if the goroutine has not changed meanwhile. */
#ifndef WICK_COLLECT_SOURCES_GOROUTINES_GOROUTINES_H
#define WICK_COLLECT_SOURCES_GOROUTINES_GOROUTINES_H

#include "collect/sources/tasks/task_reader.h"

extern const struct task_reader goroutine_reader;

#endif
