/* Which programs were started and have not joined. A launch and its joining may be heard of in
 * either order, so they are counted against each other by pid. */
#ifndef WICK_COLLECT_TREE_LAUNCHES_H
#define WICK_COLLECT_TREE_LAUNCHES_H

#include "util/string_table.h"
#include "util/table.h"

struct launch {
    uint32_t pid;
    int32_t unanswered;
    int64_t since_ns;      /* the last news of it, on CLOCK_MONOTONIC */
    bool is_given_up;      /* it has ended, or cannot be sampled from outside either */
    bool may_be_sandboxed; /* in a pid namespace of its own */
    char name[64];
};

struct launches {
    struct table by_pid;
    struct string_table missing; /* the names of a few that are no longer waited for */
    char first_missing[64];      /* since this was last cleared */
};

struct launches launches_new(void);
void launches_free(struct launches *launches);

/* With a name, counts a launch; with NULL, its failure or its joining. */
void launches_count(struct launches *launches, uint32_t pid, const char *name,
                    bool may_be_sandboxed);

/* Forgets those that are answered or old. */
void launches_prune(struct launches *launches, int64_t now_ns);

/* The names of those that have not joined and were last heard of before a time, with commas
 * between; or NULL. */
char *launches_list_missing(struct launches *launches, int64_t before_ns);

#endif
