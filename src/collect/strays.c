#include "collect/strays.h"

#include "common/macros.h"
#include "util/proc.h"

/* Opening perf can take longer than a brief program takes to run. */
#define MIN_AGE_NS (3 * NS_PER_MS)
/* A dynamic program that has not joined by then has lost its LD_PRELOAD, or cannot reach us. */
#define JOINING_NS (100 * NS_PER_MS)

static bool is_in_recording(const struct process_tree *tree, pid_t pid)
{
    return pid == tree->root_pid || process_tree_find(tree, pid) ||
           outside_knows(tree->outside, pid);
}

enum verdict { WAIT, ADOPTED, GIVEN_UP };

/* Adopts the programs at or below pid that have this number in a pid namespace of their own. */
static bool adopt_sandboxed(struct process_tree *tree, pid_t pid, pid_t own_pid)
{
    bool adopted = pid != own_pid && !is_in_recording(tree, pid) &&
                   proc_status_number(pid, "NSpid", LAST_COLUMN, 0) == own_pid &&
                   proc_task_status(pid, pid).has_made_exec &&
                   outside_adopt(tree->outside, pid, -1);
    pid_list children = {0};
    proc_list_children(pid, &children);
    vector_each (child, &children)
        adopted |= adopt_sandboxed(tree, *child, own_pid);
    vector_free(&children);
    return adopted;
}

static enum verdict consider(struct process_tree *tree, pid_t pid, int64_t age_ns)
{
    bool is_ours = is_in_recording(tree, pid) || is_in_recording(tree, proc_parent(pid));
    if (!is_ours && tree->intake->saw_launch_by_guest)
        return adopt_sandboxed(tree, tree->root_pid, pid) ? ADOPTED
               : age_ns < JOINING_NS                      ? WAIT
                                                          : GIVEN_UP;
    const struct process *process = process_tree_find(tree, pid);
    if (process && (process->member->left_at_ns < 0 || process->member->has_exited))
        return WAIT;
    enum linkage linkage = proc_linkage(pid);
    if (linkage != LINKAGE_STATIC && age_ns < JOINING_NS)
        return proc_cpu_ns(pid) < 0 ? GIVEN_UP : WAIT;
    /* The pid is a host's word, and perhaps from another namespace. */
    if (linkage == LINKAGE_UNKNOWN || !is_ours)
        return GIVEN_UP;
    return outside_adopt(tree->outside, pid, process ? process->member->left_at_ns : -1) ? ADOPTED
                                                                                         : GIVEN_UP;
}

static bool adopt_from(struct process_tree *tree, struct launches *launches, int64_t now_ns)
{
    bool has_fresh = false;
    for (uint32_t id = 0; id < launches->by_pid.count; id++) {
        const struct launch before = *(struct launch *)table_at(&launches->by_pid, id);
        int64_t age_ns = now_ns - before.since_ns;
        if (before.unanswered <= 0 || before.is_given_up)
            continue;
        bool is_early = age_ns < MIN_AGE_NS && !outside_has_started(tree->outside);
        enum verdict verdict = is_early ? WAIT : consider(tree, (pid_t)before.pid, age_ns);
        has_fresh |= verdict == WAIT && age_ns < JOINING_NS;
        /* Adopting hears of more launches, which moves them. */
        struct launch *launch = table_at(&launches->by_pid, id);
        launch->unanswered -= verdict == ADOPTED ? before.unanswered : 0;
        launch->is_given_up = verdict == GIVEN_UP && launch->since_ns == before.since_ns;
    }
    return has_fresh;
}

bool strays_adopt(struct process_tree *tree, int64_t now_ns)
{
    bool has_fresh = adopt_from(tree, &tree->intake->launches, now_ns);
    return adopt_from(tree, outside_launches(tree->outside), now_ns) || has_fresh;
}
