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

static enum verdict consider(struct process_tree *tree, pid_t pid, int64_t age_ns)
{
    const struct process *process = process_tree_find(tree, pid);
    if (process && (process->member->left_at_ns < 0 || process->member->has_exited))
        return WAIT;
    enum linkage linkage = proc_linkage(pid);
    if (linkage != LINKAGE_STATIC && age_ns < JOINING_NS)
        return proc_cpu_ns(pid) < 0 ? GIVEN_UP : WAIT;
    /* The pid is a host's word, and perhaps from another namespace. */
    if (linkage == LINKAGE_UNKNOWN ||
        !(is_in_recording(tree, pid) || is_in_recording(tree, proc_parent(pid))))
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
