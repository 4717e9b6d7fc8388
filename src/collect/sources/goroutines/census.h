/* Counts the tasks at each place by reading only a few in each round.
 *
 * A task that had a chance of 1 in n to be picked stands for n tasks. Those that have moved of
 * late are lively, and only their picks count. The others are still: a round counts each where it
 * was last seen, and a pick that has moved takes its n counts along. So the totals are fair
 * whatever the chances are, and those can favour tasks that move and places that have few. Ten
 * busy tasks then do not drown among ten thousand that never wake. */
#ifndef WICK_COLLECT_SOURCES_GOROUTINES_CENSUS_H
#define WICK_COLLECT_SOURCES_GOROUTINES_CENSUS_H

#include "collect/sources/tasks/task_reader.h"

enum sighting { SEEN_UNMOVED, SEEN_SUSPENDED, SEEN_RUNNING, SEEN_NOTHING };

/* Tasks live in numbered slots, which may be empty or be used again. */
struct census_source {
    /* Fills in the task, all but its count, for SEEN_SUSPENDED. */
    enum sighting (*read)(void *data, size_t slot, struct suspended_task *task);
    /* The task's count is in spans of the look. */
    void (*add)(const struct task_look *look, const struct suspended_task *task);
    void *data;
};

struct census *census_new(struct census_source source);

/* slot_count never falls. */
void census_take(struct census *census, size_t slot_count, struct task_look *look);

/* First adds the time that rounds with very many places have left for later ones. */
void census_free(struct census *census);

#endif
