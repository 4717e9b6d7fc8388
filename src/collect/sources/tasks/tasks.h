/* For event=await: looks at the suspended tasks of every process in rounds, and weighs each task by
 * the time since the last round. */
#ifndef WICK_COLLECT_SOURCES_TASKS_TASKS_H
#define WICK_COLLECT_SOURCES_TASKS_TASKS_H

#include "collect/sources/sources.h"

struct tasks *tasks_new(struct sources *sources);
void tasks_free(struct tasks *tasks);

/* When the next round is due, on CLOCK_MONOTONIC. */
int64_t tasks_due_ns(const struct tasks *tasks);
void tasks_sample(struct tasks *tasks);

/* Says how far apart the rounds were, if that is far. It says so again once that has doubled. */
void tasks_note_coarseness(struct tasks *tasks);

#endif
