/* Which programs were started and never joined. A launch and its joining may be heard of in either
 * order, so they are counted against each other by pid. */
#ifndef WICK_COLLECT_LAUNCHES_H
#define WICK_COLLECT_LAUNCHES_H

#include "util/string_table.h"
#include "util/table.h"

struct launches {
    struct table by_pid;
    struct string_table names;
};

struct launches launches_new(void);
void launches_free(struct launches *launches);

/* With a name, counts a launch; with NULL, its failure or its joining. */
void launches_count(struct launches *launches, uint32_t pid, const char *name);

/* The names of those that never joined, with commas between; or NULL. *first is borrowed. */
char *launches_list_missing(const struct launches *launches, const char **first);

#endif
