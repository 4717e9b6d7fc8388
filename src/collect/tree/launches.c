#include "collect/tree/launches.h"

#include <stdio.h>

#define PATIENCE_NS (10 * NS_PER_S)

enum { MAX_LAUNCHES = 1 << 16, MAX_LISTED = 8 };

struct launches launches_new(void)
{
    return (struct launches){.by_pid = TABLE_MAP(struct launch, unanswered)};
}

void launches_free(struct launches *launches)
{
    table_clear(&launches->by_pid);
    string_table_free(&launches->missing);
}

void launches_count(struct launches *launches, uint32_t pid, const char *name,
                    bool may_be_sandboxed, int64_t now_ns)
{
    if (launches->by_pid.count == MAX_LAUNCHES && !table_find(&launches->by_pid, &pid))
        return;
    uint32_t id = table_intern(&launches->by_pid, &(struct launch){.pid = pid});
    struct launch *launch = table_at(&launches->by_pid, id);
    launch->unanswered = (int32_t)((uint32_t)launch->unanswered + (name ? 1 : -1));
    launch->since_ns = now_ns;
    launch->is_given_up = false;
    launch->may_be_sandboxed = may_be_sandboxed;
    if (name && *name)
        snprintf(launch->name, sizeof launch->name, "%s", name);
}

struct launch *launches_find_open(const struct launches *launches, uint32_t pid)
{
    struct launch *launch = table_find(&launches->by_pid, &pid);
    return launch && launch_is_open(launch) ? launch : NULL;
}

bool launches_have_young(const struct launches *launches, int64_t now_ns)
{
    for (uint32_t id = 0; id < launches->by_pid.count; id++) {
        const struct launch *launch = table_at(&launches->by_pid, id);
        if (launch_is_open(launch) && now_ns - launch->since_ns < JOINING_NS)
            return true;
    }
    return false;
}

bool launches_lack_answer_since(const struct launches *launches, int64_t since_ns)
{
    for (uint32_t id = 0; id < launches->by_pid.count; id++) {
        const struct launch *launch = table_at(&launches->by_pid, id);
        if (launch->unanswered > 0 && launch->since_ns >= since_ns)
            return true;
    }
    return false;
}

static void note_if_missing(struct launches *launches, const struct launch *launch)
{
    if (launch->unanswered > 0 && launch->name[0] && launches->missing.strings.count < MAX_LISTED)
        string_table_intern(&launches->missing, launch->name, sizeof launch->name);
}

void launches_prune(struct launches *launches, int64_t now_ns)
{
    struct table old = launches->by_pid;
    launches->by_pid = TABLE_MAP(struct launch, unanswered);
    for (uint32_t id = 0; id < old.count; id++) {
        const struct launch *launch = table_at(&old, id);
        if (launch->unanswered && now_ns - launch->since_ns < PATIENCE_NS)
            table_intern(&launches->by_pid, launch);
        else
            note_if_missing(launches, launch);
    }
    table_clear(&old);
}

void launches_mark_missing(struct launches *launches, int64_t before_ns)
{
    for (uint32_t id = 0; id < launches->by_pid.count; id++) {
        const struct launch *launch = table_at(&launches->by_pid, id);
        if (launch->since_ns < before_ns)
            note_if_missing(launches, launch);
    }
}
