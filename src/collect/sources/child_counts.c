#include "collect/sources/child_counts.h"

#include "util/clock.h"
#include "util/proc.h"

#include <signal.h>

/* How much may be missing for each cause, roughly. */
#define EXIT_NS (100 * NS_PER_US)    /* the part of an exit that comes after perf's events end */
#define MOMENT_NS (10 * NS_PER_MS)   /* since the last sample or reading of a clock */
#define ROUNDING_NS (20 * NS_PER_MS) /* of the two parts of a count in /proc */
#define UNBOUNDED_NS (INT64_MAX / 4)
enum { MAX_TOTAL_PER_DOUBT = 30 };

/* A parent that is asleep in a wait may be this slow to take its child on a busy machine. */
#define PROMPT_WAIT_NS (100 * NS_PER_MS)

/* A child that had ended, and had not been waited for, when its row was removed. */
struct zombie {
    pid_t pid;
    int64_t cpu_ns, since_ns;
};

struct parent {
    account_id account;   /* first, as the key of an id table */
    int64_t ended_ns;     /* of its children that had rows, with their own counts */
    int64_t gone_ns;      /* the clocks of those that were no longer even zombies */
    int64_t doubt_ns;     /* that its descendants may have used, and only its count can hold */
    bool lacks_children;  /* its count is known not to hold them all */
    bool has_final_count; /* which was read after its end */
    bool has_been_read;
    int64_t children_faults; /* at the last reading */
    VECTOR(struct zombie) zombies;
    int64_t unwaited_ns;       /* of the zombies that had lingered by the last look */
    int64_t rest_if_waited_ns; /* what rest_of_count would have been without zombies */
    int64_t looked_ns;
};

struct tally {
    int64_t doubt_ns, most_doubt_ns;
    char program[PROGRAM_NAME_BYTES];    /* which had the most */
    int64_t rows_ns, greatest_family_ns; /* each is a floor for the total */
};

struct child_counts {
    struct sources *sources;
    htab_t parents;
    struct tally ended;
    bool has_noted_late_starts, has_noted_forks, has_noted_doubt;
};

static void free_parent(void *parent)
{
    vector_free(&((struct parent *)parent)->zombies);
    free(parent);
}

struct child_counts *child_counts_new(struct sources *sources)
{
    struct child_counts fresh = {.sources = sources, .parents = id_table_new(free_parent)};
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
        "wick is not told of forks by %s, which it watches without perf events, so the total "
        "misses any descendant that outlived its parent and was not found, as a daemon may.",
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

static bool has_told_end(const struct process *process)
{
    return process->has_ended && process->state == PROCESS_HOST && process->left_at_ns;
}

static bool may_have_unseen_children(const struct process *process)
{
    return has_untold_children(process) && !process->has_perf;
}

/* /proc shows neither SA_NOCLDWAIT nor a child that was not waited for, but a count that holds a
 * child does so before that is gone. Every child adds page faults, and those are not rounded. */
static bool count_lacks_children(const struct process *process, const struct parent *entry)
{
    if (has_told_end(process))
        return process->children_ns < entry->gone_ns;
    if (ignores_children(process))
        return true;
    if (!entry->gone_ns)
        return false;
    struct task_status status = proc_task_status((pid_t)process->pid, (pid_t)process->pid);
    return status.state && (status.children_ns + ROUNDING_NS < entry->gone_ns ||
                            (entry->doubt_ns && !status.children_faults));
}

void child_counts_check(struct child_counts *counts, const struct process *process)
{
    struct parent *entry = parent_entry(counts, process);
    /* Perf's count leaves too little in doubt to be worth two readings for each child. */
    bool matters =
        may_have_unseen_children(process) || (entry->doubt_ns && !process->perf_outlives_exec);
    if (matters && !entry->lacks_children)
        entry->lacks_children = count_lacks_children(process, entry);
}

/* What a process's count holds beyond its children that had rows. */
static int64_t rest_of_count(const struct process *process, const struct parent *entry)
{
    return process->children_ns - process->earlier_children_ns - entry->ended_ns;
}

void child_counts_look_at_zombies(struct child_counts *counts, const struct process *process)
{
    struct parent *entry = parent_entry(counts, process);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC), unwaited_ns = 0, zombies_ns = 0;
    size_t count = entry->zombies.count, kept = 0;
    vector_each (zombie, &entry->zombies) {
        if (proc_cpu_ns(zombie->pid) < 0)
            continue;
        unwaited_ns += now_ns - zombie->since_ns >= PROMPT_WAIT_NS ? zombie->cpu_ns : 0;
        zombies_ns += zombie->cpu_ns;
        entry->zombies.items[kept++] = *zombie;
    }
    entry->zombies.count = kept;
    /* Once a parent has ended, its zombies go away whether it had waited for them or not. */
    pid_t pid = (pid_t)process->pid;
    if (count && proc_task_status(pid, proc_live_thread(pid)).is_live) {
        entry->unwaited_ns = unwaited_ns;
        entry->rest_if_waited_ns = rest_of_count(process, entry) + zombies_ns;
        entry->looked_ns = now_ns;
    }
}

/* A parent may wait as its last act, after the last look. The growth of its count shows that, if
 * neither rounding nor a new unseen child could explain it. */
static bool has_waited_last(const struct tree *tree, const struct process *process,
                            const struct parent *entry)
{
    return has_told_end(process) && entry->unwaited_ns > 2 * ROUNDING_NS &&
           rest_of_count(process, entry) + ROUNDING_NS >= entry->rest_if_waited_ns &&
           !launches_lack_answer_since(&tree->launches, entry->looked_ns);
}

/* The accountant takes the time of each child with a row out of its parent's count, and shows the
 * rest. For a child that was never waited for, that takes away the time of exits and of unseen
 * children instead. A count that is large enough proves nothing if there may be such children. */
static int64_t doubt_of_zombies(const struct tree *tree, const struct process *process,
                                const struct parent *entry)
{
    int64_t rest_ns = rest_of_count(process, entry);
    if (!entry->unwaited_ns || !tree->counts_children || has_waited_last(tree, process, entry))
        return 0;
    bool may_lack_them = rest_ns < 0 || may_have_unseen_children(process) ||
                         tree->launches.missing.strings.count || tree_may_miss_forks(tree);
    return may_lack_them ? MAX(entry->unwaited_ns + MIN(rest_ns, 0), 0) : 0;
}

/* The doubt that the process's own count leaves. */
static int64_t doubt_of_descendants(const struct process *process, const struct parent *entry)
{
    if (entry->lacks_children)
        return may_have_unseen_children(process) ? UNBOUNDED_NS : entry->doubt_ns;
    if (process->has_ended && process->is_orphan && has_untold_children(process) &&
        process->children_ns > process->earlier_children_ns && !entry->has_final_count)
        return UNBOUNDED_NS;
    return has_told_end(process) ? 0 : MIN(entry->doubt_ns, ROUNDING_NS);
}

/* A process with the library tells its last clock as it exits, but not if a signal ends it. */
static int64_t doubt_of_end(const struct tree *tree, const struct process *process)
{
    if (!process->is_clock_gone || has_told_end(process) || process->is_left_out)
        return 0;
    return !process->perf_outlives_exec ? MOMENT_NS : tree->has_attached_perf ? EXIT_NS : 0;
}

static void add_to_tally(struct tally *tally, const struct process *process, int64_t doubt_ns)
{
    tally->doubt_ns = MIN(tally->doubt_ns + doubt_ns, UNBOUNDED_NS);
    if (doubt_ns > tally->most_doubt_ns) {
        tally->most_doubt_ns = doubt_ns;
        memcpy(tally->program, process->program, sizeof tally->program);
    }
    int64_t own_ns = process->is_left_out ? 0 : process_clock(process) - process->excluded_ns;
    tally->rows_ns += own_ns;
    tally->greatest_family_ns = MAX(tally->greatest_family_ns,
                                    own_ns + process->children_ns - process->earlier_children_ns);
}

/* wick waits for its command, and so learns the exact time of all that the command waited for. */
static bool is_command(const struct tree *tree, const struct process *process)
{
    return (pid_t)process->pid == tree->settings.root_pid && !process->is_orphan &&
           !process->was_running;
}

void child_counts_close(struct child_counts *counts, const struct process *process)
{
    struct sources *sources = counts->sources;
    if (has_told_end(process))
        child_counts_check(counts, process);
    struct parent own = *parent_entry(counts, process);
    htab_remove_elt(counts->parents, &own);
    note_late_start(counts, process);

    /* The parent's count is exact in what the process's own count only rounds. */
    const struct process *parent = process->parent;
    int64_t lost_ns = doubt_of_descendants(process, &own);
    int64_t passed_ns = doubt_of_end(sources->tree, process);
    if (!own.lacks_children && lost_ns != UNBOUNDED_NS) {
        passed_ns += lost_ns;
        lost_ns = 0;
    }
    lost_ns += doubt_of_zombies(sources->tree, process, &own);
    bool is_counted = parent || is_command(sources->tree, process);
    add_to_tally(&counts->ended, process, is_counted ? lost_ns : lost_ns + passed_ns);

    /* The count that was not read held at least the children that had rows. */
    if (has_untold_children(process) && !own.has_final_count)
        REPORT(sources, ON_CHILDREN_CLOCK, process,
               .ns = process->earlier_children_ns + own.ended_ns);
    if (!parent)
        return;
    if (!process->has_ring)
        note_untold_fork(counts, parent);
    struct parent *entry = parent_entry(counts, parent);
    entry->doubt_ns += passed_ns;
    if (process->is_clock_gone && !process->is_orphan)
        entry->gone_ns += MAX(process_clock(process), 1); /* even if it was never read */
    else if (!process->is_orphan && process->pid)
        vector_push(&entry->zombies, (struct zombie){(pid_t)process->pid,
                                                     process_clock(process) + process->children_ns,
                                                     clock_ns(CLOCK_MONOTONIC)});
    child_counts_check(counts, parent);
    if (entry->lacks_children && may_have_unseen_children(parent) && ignores_children(parent))
        REPORT(sources, ON_PARENT_FOUND, process, .parent.is_live = true); /* no count has it */
    else
        entry->ended_ns += process_clock(process) + process->children_ns;
}

void child_counts_note_doubt(struct child_counts *counts)
{
    /* The doubt is about CPU time, which a profile of stalls or awaits alone does not show. */
    if (!events_show_ticks(&counts->sources->sampling->events))
        return;
    struct tally tally = counts->ended;
    const struct tree *tree = counts->sources->tree;
    vector_each (row, &tree->rows) {
        const struct parent *entry = parent_entry(counts, *row);
        add_to_tally(&tally, *row,
                     doubt_of_descendants(*row, entry) + doubt_of_zombies(tree, *row, entry));
    }
    int64_t total_ns = MAX(tally.rows_ns, tally.greatest_family_ns);
    if (counts->has_noted_doubt || tally.doubt_ns <= MAX(total_ns / MAX_TOTAL_PER_DOUBT, NS_PER_MS))
        return;
    counts->has_noted_doubt = true;
    aggregator_add_note(counts->sources->aggregator,
                        "The total may be short: wick has no exact count of the last moments of %s "
                        "or its children. The kernel keeps none if a parent ignores SIGCHLD or "
                        "does not wait, and only a rounded one for an attached process.",
                        tally.program);
}
