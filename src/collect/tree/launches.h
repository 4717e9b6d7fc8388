/* Which programs were started and are not sampled yet. A launch and its hello may be heard of in
 * either order, so they are counted against each other by pid. */
#ifndef WICK_COLLECT_TREE_LAUNCHES_H
#define WICK_COLLECT_TREE_LAUNCHES_H

#include "common/macros.h"
#include "util/string_table.h"
#include "util/table.h"

/* A dynamic program that has not joined by this age has lost its LD_PRELOAD, or cannot reach the
 * worker. */
#define JOINING_NS (100 * NS_PER_MS)

struct launch {
    uint32_t pid; /* as the program sees it */
    int32_t unanswered;
    int64_t since_ns;      /* the last news of it, on CLOCK_MONOTONIC */
    bool is_given_up;      /* it has ended, or cannot be sampled from outside either */
    bool may_be_sandboxed; /* in a pid namespace of its own */
    char name[64];         /* empty if nobody announced it */
};

struct launches {
    struct table by_pid;
    struct string_table missing; /* the names of a few that are no longer waited for */
};

struct launches launches_new(void);
void launches_free(struct launches *launches);

/* With a program's name, opens a launch for the pid. With a NULL name, closes one, since the launch
 * has failed or the program has said hello. */
void launches_count(struct launches *launches, uint32_t pid, const char *name,
                    bool may_be_sandboxed, int64_t now_ns);

static inline bool launch_is_open(const struct launch *launch)
{
    return launch->unanswered > 0 && !launch->is_given_up;
}

/* Returns NULL unless the pid has a launch that is open. */
struct launch *launches_find_open(const struct launches *launches, uint32_t pid);

/* Whether an open launch is so young that another look is soon worth it. */
bool launches_have_young(const struct launches *launches, int64_t now_ns);

/* Whether a program that was launched at or after this time has neither joined nor been sampled. */
bool launches_lack_answer_since(const struct launches *launches, int64_t since_ns);

/* Forgets the launches that are answered or old. */
void launches_prune(struct launches *launches, int64_t now_ns);

/* Adds to `missing` the unanswered launches that were last heard of before a time. */
void launches_mark_missing(struct launches *launches, int64_t before_ns);

#endif
