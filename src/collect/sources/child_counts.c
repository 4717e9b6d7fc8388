#include "collect/sources/child_counts.h"

#include "util/proc.h"

#include <signal.h>

enum { NOTABLE_ENDS = 5 }; /* fewer unread ends lose too little for a note */

struct parent {
    account_id account;   /* first, as the key of an id table */
    int64_t ended_ns;     /* of its children that had rows, with their own counts */
    bool has_final_count; /* which was read after its end */
    int64_t gone_ns;      /* of those that were no longer even zombies */
    bool lacks_children;  /* its count is less than that */
    bool is_noted;        /* as ignoring SIGCHLD */
    int unread_ends;      /* children that were gone before they or wick had read their clocks */
    bool has_been_read;
    int64_t children_faults; /* at the last reading */
};

struct child_counts {
    struct sources *sources;
    htab_t parents;
    bool has_noted_late_starts, has_noted_forks;
    int orphaned_ends; /* unread ends of processes that their parents did not wait for */
};

struct child_counts *child_counts_new(struct sources *sources)
{
    struct child_counts fresh = {.sources = sources, .parents = id_table_new(free)};
    return xmemdup(&fresh, sizeof fresh, sizeof fresh);
}

void child_counts_free(struct child_counts *counts)
{
    htab_delete(counts->parents);
    free(counts);
}

static struct parent *parent_entry(struct child_counts *counts, const struct process *process)
{
    struct parent fresh = {.account = process_account(process)};
    void **slot = htab_find_slot(counts->parents, &fresh, INSERT);
    return *slot = *slot ?: xmemdup(&fresh, sizeof fresh, sizeof fresh);
}

static bool has_untold_children(const struct process *process)
{
    return process->state != PROCESS_HOST && process->state != PROCESS_GUEST &&
           !process->perf_outlives_exec && !process->is_left_out;
}

static bool ignores_children(const struct process *process)
{
    char mask[32];
    return proc_status_field((pid_t)process->pid, "SigIgn", mask, sizeof mask) &&
           strtoull(mask, NULL, 16) & 1ULL << (SIGCHLD - 1);
}

/* Without perf events nothing tells of this process's forks. An orphan that descends from it is in
 * no count, and may end or hide its origin before a search has found it. */
static void note_untold_fork(struct child_counts *counts, const struct process *parent)
{
    bool may_join_again = parent->has_ring && parent->state != PROCESS_REMOTE;
    if (counts->has_noted_forks || counts->sources->perf || !has_untold_children(parent) ||
        may_join_again)
        return;
    counts->has_noted_forks = true;
    aggregator_add_note(
        counts->sources->aggregator,
        "wick is not told of forks by %s, which has no perf events, so the total misses "
        "any descendant that outlived its parent and was not found, as a daemon may.",
        parent->program);
}

static void look_for_ended_children(struct child_counts *counts, const struct process *process,
                                    int64_t faults)
{
    struct parent *entry = parent_entry(counts, process);
    bool has_earlier_children = process->was_running || process->has_ring;
    if (faults > entry->children_faults && (entry->has_been_read || !has_earlier_children))
        note_untold_fork(counts, process);
    entry->has_been_read = true;
    entry->children_faults = faults;
}

void child_counts_read(struct child_counts *counts, const struct process *process)
{
    const struct tree *tree = counts->sources->tree;
    pid_t pid = (pid_t)process->pid;
    if (!tree->counts_children || !has_untold_children(process) || tree_find(tree, pid) != process)
        return;
    struct task_status status = proc_task_status(pid, pid);
    REPORT(counts->sources, ON_CHILDREN_CLOCK, process, .ns = status.children_ns);
    look_for_ended_children(counts, process, status.children_faults);
    if (status.state && process->has_ended)
        parent_entry(counts, process)->has_final_count = true;
}

void child_counts_check(struct child_counts *counts, const struct process *process)
{
    if (!has_untold_children(process) || process->has_perf ||
        parent_entry(counts, process)->is_noted || !ignores_children(process))
        return;
    parent_entry(counts, process)->is_noted = true;
    aggregator_add_note(counts->sources->aggregator,
                        "The total may be short: %s ignores SIGCHLD, so the kernel keeps no count "
                        "of its children's time, and without perf events wick misses brief ones.",
                        process->program);
}

static void note_late_start(struct child_counts *counts, const struct process *process)
{
    const struct sources *sources = counts->sources;
    if (counts->has_noted_late_starts || !sources->notes.is_attached || process->was_running ||
        process->has_ring || !sources->tree->permissions.perf_samples.is_denied)
        return;
    counts->has_noted_late_starts = true;
    aggregator_add_note(sources->aggregator,
                        "Without perf events, a new process is [unsampled] until wick has found "
                        "it, which on a busy machine can take 100 ms or more. wick record samples "
                        "dynamic programs from their start.");
}

/* /proc does not show SA_NOCLDWAIT, but a count that lacks the children with rows lacks the others
 * too. A child is in its parent's count before it is gone. */
static void check_count_holds(struct child_counts *counts, const struct process *child)
{
    enum { ROUNDING_NS = 20 * NS_PER_MS }; /* of the two parts of a count */
    const struct process *parent = child->parent;
    struct parent *entry = parent_entry(counts, parent);
    if (entry->lacks_children || entry->is_noted || !has_untold_children(parent) ||
        child->is_orphan || proc_task_status((pid_t)child->pid, (pid_t)child->pid).state)
        return;
    entry->gone_ns += process_clock(child);
    struct task_status status = proc_task_status((pid_t)parent->pid, (pid_t)parent->pid);
    entry->lacks_children = status.is_live && status.children_ns + ROUNDING_NS < entry->gone_ns;
    if (entry->lacks_children)
        aggregator_add_note(counts->sources->aggregator,
                            "The total may be short: the kernel keeps no count of the time of "
                            "%s's children, as under SA_NOCLDWAIT, and wick misses those that end "
                            "before it has found them.",
                            parent->program);
}

static bool has_told_end(const struct process *process)
{
    return process->state == PROCESS_HOST && process->left_at_ns;
}

static bool has_unread_end(const struct process *process)
{
    return process->is_clock_gone && !has_told_end(process) && !process->perf_outlives_exec &&
           !process->is_left_out;
}

/* A child with the library tells its last clock as it exits, but not if a signal ends it. Its time
 * since the last sample is then only in its parent's count. That loss is worth a note once it
 * repeats. Every child adds page faults to a count that holds it, and /proc does not round those.
 */
static void check_unread_end(struct child_counts *counts, const struct process *child)
{
    const struct process *parent = child->parent;
    struct parent *entry = parent_entry(counts, parent);
    if (!has_unread_end(child) || has_untold_children(parent) || entry->lacks_children ||
        ++entry->unread_ends < NOTABLE_ENDS)
        return;
    struct task_status status = proc_task_status((pid_t)parent->pid, (pid_t)parent->pid);
    entry->lacks_children =
        status.is_live && (status.children_faults < entry->unread_ends || ignores_children(parent));
    if (entry->lacks_children)
        aggregator_add_note(counts->sources->aggregator,
                            "The total may be short: %s ignores SIGCHLD or sets SA_NOCLDWAIT, so "
                            "wick misses the last moments of its children that are killed or "
                            "lack libwick.so.",
                            parent->program);
}

/* No count in the tree holds a child that its parent did not wait for. Its row may have lost the
 * parent, or have ended together with it, as when the first process of a pid namespace exits. The
 * parent's last count then lacks the time of that row. A process that ran for long loses only a
 * small share. */
static void check_orphaned_ends(struct child_counts *counts, const struct process *process,
                                const struct parent *own)
{
    if (counts->orphaned_ends >= NOTABLE_ENDS)
        return;
    if (!process->parent && has_unread_end(process) && process_clock(process) < NS_PER_S)
        counts->orphaned_ends++;
    if (has_told_end(process) && !own->lacks_children && process->children_ns < own->ended_ns)
        counts->orphaned_ends += own->unread_ends;
    if (counts->orphaned_ends >= NOTABLE_ENDS)
        aggregator_add_note(
            counts->sources->aggregator,
            "The total may be short: wick misses the last moments of processes "
            "that were killed or lacked libwick.so, and that no parent waited for.");
}

void child_counts_close(struct child_counts *counts, const struct process *process)
{
    struct sources *sources = counts->sources;
    struct parent own = *parent_entry(counts, process);
    htab_remove_elt(counts->parents, &own);
    note_late_start(counts, process);
    check_orphaned_ends(counts, process, &own);
    if (has_untold_children(process) && !own.has_final_count) {
        /* The count that was not read held at least the children that had rows. */
        REPORT(sources, ON_CHILDREN_CLOCK, process,
               .ns = process->earlier_children_ns + own.ended_ns);
        if (process->is_orphan && process->children_ns && sources->tree->counts_children)
            aggregator_add_note(sources->aggregator,
                                "The total may be short: %s was gone before wick could read the "
                                "time of its last children.",
                                process->program);
    }

    const struct process *parent = process->parent;
    if (!parent)
        return;
    if (!process->has_ring)
        note_untold_fork(counts, parent);
    child_counts_check(counts, parent);
    check_count_holds(counts, process);
    check_unread_end(counts, process);
    if (parent_entry(counts, parent)->is_noted && ignores_children(parent))
        REPORT(sources, ON_PARENT_FOUND, process, .parent.is_live = true); /* no count has it */
    else
        parent_entry(counts, parent)->ended_ns += process_clock(process) + process->children_ns;
}
