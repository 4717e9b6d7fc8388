/* The CPU time of a tree that none of its processes answers for: their exits, and programs that
 * never joined. The kernel adds a child's time to its parent's count when the parent waits. */
#include "collect/process_tree.h"
#include "common/events.h"
#include "util/clock.h"
#include "util/proc.h"

#include <unistd.h>

/* Until then a program may still join, or be sampled from outside. */
#define NEWCOMER_CPU_NS (10 * NS_PER_MS)
#define NEWCOMER_AGE_NS (200 * NS_PER_MS)

/* While paused, time is left out on purpose. */
static bool shows_all_time(const struct intake *intake)
{
    return !intake->sampling->paused && !intake->saw_launch_in_pause &&
           !event_counted(intake->sampling->event);
}

/* Returns the first that was missed in this period, or NULL. */
static const char *name_the_missing(struct process_tree *tree, int64_t before_ns)
{
    char *missing = launches_list_missing(&tree->intake->launches, before_ns);
    if (missing)
        aggregator_add_note(
            tree->intake->aggregator,
            "Not sampled: %s. A program cannot load libwick.so if it is statically "
            "linked, setuid or for another CPU, or was started with a cleared environment; nor "
            "join "
            "while traced, from another network namespace, a strict sandbox or under a tiny ulimit "
            "-f or -n. %s",
            missing,
            tree->adopts_strays
                ? "Sampling from outside needs perf events, and some milliseconds to start."
                : "With these options, nothing is sampled from outside.");
    free(missing);
    return tree->intake->launches.first_missing[0] ? tree->intake->launches.first_missing : NULL;
}

static void show_remainder(struct process_tree *tree, const char *program, int64_t total_ns)
{
    int64_t rest_ns = MAX(total_ns - tree->accounted_ns - outside_ended_ns(tree->outside), 0);
    aggregator_add_remainder(tree->intake->aggregator, program ?: tree->root_program, rest_ns);
    tree->accounted_ns += rest_ns;
}

void process_tree_account_for_rest(struct process_tree *tree, int64_t total_ns)
{
    const char *program = name_the_missing(tree, INT64_MAX);
    tree->has_no_live_total = true;
    if (total_ns >= 0 && shows_all_time(tree->intake))
        show_remainder(tree, program, total_ns);
}

/* left_at_ns is as for outside_adopt. */
static void follow_if_unsampled(struct process_tree *tree, pid_t pid, int64_t left_at_ns)
{
    bool may_be_adopted =
        tree->adopts_strays && (launches_await(&tree->intake->launches, pid) ||
                                launches_await(outside_launches(tree->outside), pid));
    if (!may_be_adopted && proc_cpu_ns(pid) - left_at_ns > NEWCOMER_CPU_NS)
        outside_follow_clock(tree->outside, pid, left_at_ns);
}

struct walk {
    struct process_tree *tree;
    int64_t start_ns; /* of the worker: what is older is no part of the recording */
    int64_t total_ns;
};

/* Adds what the kernel has counted for a process and those below it, less the clocks that are
 * read elsewhere. A parent comes first, so that a child that ends meanwhile cannot count twice. */
static void walk_from(struct walk *walk, pid_t pid, bool parent_has_ring)
{
    struct process_tree *tree = walk->tree;
    const struct process *process = process_tree_find(tree, pid);
    struct task_status status = proc_task_status(pid, pid);
    if (pid == getpid() || (process && process->is_orphan) ||
        (pid != tree->root_pid && status.start_ns < walk->start_ns))
        return;
    walk->total_ns += status.children_ns;

    bool is_guest = !process && parent_has_ring && !status.has_made_exec;
    bool has_left = process && process->member->left_at_ns >= 0 && !process->member->has_exited;
    if (has_left && status.is_live && process->member->paused_at_ns < 0)
        follow_if_unsampled(tree, pid, process->member->left_at_ns);
    else if (!process && !is_guest && status.is_live)
        follow_if_unsampled(tree, pid, -1);
    else if (!process && !outside_knows(tree->outside, pid))
        walk->total_ns += MAX(proc_cpu_ns(pid), 0);

    pid_list children = {0};
    proc_list_children(pid, &children);
    vector_each (child, &children)
        walk_from(walk, *child, is_guest || (process && !has_left));
    vector_free(&children);
}

void process_tree_account_so_far(struct process_tree *tree)
{
    const struct process *root = process_tree_find(tree, tree->root_pid);
    bool has_paused = root && (root->member->paused_ns || root->member->paused_at_ns >= 0);
    if (tree->has_no_live_total || !tree->root_program[0] || has_paused ||
        !shows_all_time(tree->intake))
        return;
    struct walk walk = {tree, proc_task_status(getpid(), getpid()).start_ns,
                        -tree->earlier_children_ns};
    walk_from(&walk, tree->root_pid, false);

    /* These may be in a parent's count by now, and have yet to be accounted for. */
    vector_each (process, &tree->processes)
        if (!(*process)->is_orphan && proc_cpu_ns((*process)->pid) < 0)
            walk.total_ns -= (*process)->cpu_ns;
    outside_read_clocks(tree->outside);
    show_remainder(tree, name_the_missing(tree, clock_ns(CLOCK_MONOTONIC) - NEWCOMER_AGE_NS),
                   walk.total_ns);
}

void process_tree_end_period(struct process_tree *tree)
{
    process_tree_account_so_far(tree);
    tree->intake->launches.first_missing[0] = '\0';
    outside_account_for_count(tree->outside);
}
