#include "collect/tree/rows.h"

#include "common/macros.h"

#include <stdio.h>

const struct process *tree_find(const struct tree *tree, pid_t pid)
{
    return htab_find(tree->by_pid, &pid);
}

/* An account must be open before the first of its samples arrives. */
static void open_account(struct tree *tree, const struct process *process)
{
    tree_ask(tree, (struct action){ACTION_REPORT, .report = process->reported});
}

static struct process *insert(struct tree *tree, pid_t pid)
{
    struct process *process = xcalloc(1, sizeof *process);
    process->pid = process->own_pid = pid;
    process->reported.account = ++tree->last_account;
    process->facts.since_ns = tree->now_ns;
    process->handles = xcalloc(1, tree->settings.handles_size);
    vector_push(&tree->rows, process);
    *htab_find_slot(tree->by_pid, process, INSERT) = process;
    tree_ask(tree, (struct action){ACTION_WATCH_END, .process = process});
    return process;
}

struct process *row_add(struct tree *tree, pid_t pid, const struct process *parent)
{
    struct process *process = insert(tree, pid);
    process->parent = parent;
    process->is_left_out =
        !tree->counts_children || (parent && (parent->has_paused || parent->is_left_out));
    if (parent)
        memcpy(process->program, parent->program, sizeof process->program);
    open_account(tree, process);
    return process;
}

struct process *row_add_attached(struct tree *tree, pid_t pid)
{
    struct process *process = insert(tree, pid);
    process->was_running = process->is_attaching = process->is_left_out = true;
    return process;
}

void row_start_billing(struct tree *tree, struct process *process)
{
    if (process->is_attaching) {
        process->excluded_ns = process->cpu_ns;
        open_account(tree, process);
    }
    process->is_attaching = process->is_left_out = false;
}

static void remember_program(struct tree *tree, const struct process *process)
{
    if (!tree->first_program[0])
        memcpy(tree->first_program, process->program, sizeof tree->first_program);
    else if (process->program[0] && strcmp(tree->first_program, process->program) != 0)
        tree->has_other_program = true;
}

static void report(struct tree *tree, struct process *process, int64_t cpu_ns, bool is_last)
{
    struct process_report *report = &process->reported;
    int64_t children_ns =
        tree->counts_children ? process->children_ns - process->earlier_children_ns : 0;
    bool has_news = cpu_ns != report->cpu_ns || children_ns > report->children_ns ||
                    process->lost_ns != report->lost_ns;
    if (!is_last && (!has_news || process->is_attaching))
        return;
    remember_program(tree, process);
    report->pid = process->pid;
    memcpy(report->program, process->program, sizeof report->program);
    report->time_ns = tree->now_ns;
    report->cpu_ns = cpu_ns;
    report->excluded_ns =
        process->is_left_out ? cpu_ns - process->billed_ns : MIN(process->excluded_ns, cpu_ns);
    process->billed_ns = MAX(process->billed_ns, cpu_ns - report->excluded_ns);
    report->lost_ns = process->lost_ns;
    report->children_ns = MAX(report->children_ns, children_ns);
    report->is_orphan = process->is_orphan;
    report->has_ended = is_last;
    if (is_last) { /* its parent's count will hold the earlier children's time too */
        report->cpu_ns += process->earlier_children_ns;
        report->excluded_ns += process->earlier_children_ns;
    }
    tree_ask(tree, (struct action){ACTION_REPORT, .report = *report});
}

void row_report(struct tree *tree, struct process *process)
{
    report(tree, process, process_clock(process), false);
}

static void change_state(struct tree *tree, struct process *process, enum process_state state,
                         const char *name, int64_t at_cpu_ns)
{
    report(tree, process, MAX(MIN(process_clock(process), at_cpu_ns), process->reported.cpu_ns),
           false);
    process->execs += process->state != PROCESS_UNSAMPLED;
    process->state = state;
    if (name)
        snprintf(process->program, sizeof process->program, "%s", name);
}

void row_set_state(struct tree *tree, struct process *process, enum process_state state,
                   const char *name)
{
    change_state(tree, process, state, name, process->cpu_ns);
}

static void free_facts(struct program_facts *facts)
{
    free(facts->agent_refusal);
    free(facts->perf_refusal);
    free(facts->tracing_refusal);
}

void row_begin_program(struct tree *tree, struct process *process, enum process_state state,
                       const char *name, int64_t at_cpu_ns)
{
    change_state(tree, process, state, name, at_cpu_ns);
    free_facts(&process->facts);
    process->facts =
        (struct program_facts){.since_ns = tree->now_ns, .searched_at_cpu_ns = at_cpu_ns};
    process->choice.method = METHOD_NONE;
    process->choice.shortfall = SHORTFALL_NONE;
    process->choice.lacks_agent = process->is_explained = false;
}

void row_remove(struct tree *tree, struct process *process)
{
    report(tree, process, process_clock(process), true);
    tree->has_missed_clock |= process->perf_outlives_exec && process->is_clock_gone;
    if (tree_find(tree, (pid_t)process->pid) == process)
        htab_remove_elt(tree->by_pid, process);
    size_t kept = 0;
    vector_each (row, &tree->rows) {
        if (*row != process)
            tree->rows.items[kept++] = *row;
        if ((*row)->parent == process) { /* a subreaper in the tree may have taken the child over */
            row_edit(*row)->parent = NULL;
            tree_ask(tree, (struct action){ACTION_FIND_PARENT, .process = *row});
        }
    }
    tree->rows.count = kept;
    free_facts(&process->facts);
    free(process->handles);
    free(process);
}
