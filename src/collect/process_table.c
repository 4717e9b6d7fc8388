#include "collect/process_table.h"

#include "common/events.h"
#include "common/macros.h"
#include "util/clock.h"
#include "util/proc.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

void process_table_init(struct process_table *table)
{
    table->files = file_pool_new(table->aggregator);
    table->launches = launches_new();
    table->rate = rate_new(table->sampling);
    table->start_ns = proc_task_status(getpid(), getpid()).start_ns;
    table->sees_all = !table->sampling->paused && !event_counted(table->sampling->events.ticked);
    table->by_pid = id_table_new(NULL);
}

void process_table_free(struct process_table *table)
{
    file_pool_free(table->files);
    launches_free(&table->launches);
    htab_delete(table->by_pid);
    vector_free(&table->rows);
}

struct process *process_table_find(const struct process_table *table, pid_t pid)
{
    return htab_find(table->by_pid, &pid);
}

struct process *process_table_find_ancestor(const struct process_table *table, pid_t pid)
{
    while ((pid = proc_parent(pid)) > 0 && pid != getpid()) {
        struct process *process = process_table_find(table, pid);
        if (process && !process->has_ended)
            return process;
    }
    return NULL;
}

/* One that is gone counts as waited for: a wrong guess then cannot count its time twice. */
static bool is_orphan(const struct process *process)
{
    return !process->parent && proc_task_status((pid_t)process->pid, (pid_t)process->pid).is_live;
}

struct process *process_table_add(struct process_table *table, pid_t pid, struct process *parent)
{
    struct process *process = xmalloc(sizeof *process);
    *process = (struct process){
        .pid = pid,
        .own_pid = pid,
        .parent = parent,
        .pidfd = (int)syscall(SYS_pidfd_open, pid, 0),
        .is_left_out = !table->sees_all || (parent && (parent->has_paused || parent->is_left_out)),
        .reported.account = ++table->last_account,
    };
    process->has_ended = process->pidfd < 0 && errno == ESRCH;
    process->is_orphan = is_orphan(process);
    if (parent)
        memcpy(process->program, parent->program, sizeof process->program);
    if (process->pidfd >= 0)
        epoll_ctl(table->epoll_fd, EPOLL_CTL_ADD, process->pidfd,
                  &(struct epoll_event){.events = EPOLLIN, .data.ptr = process});
    vector_push(&table->rows, process);
    *htab_find_slot(table->by_pid, process, INSERT) = process;
    aggregator_report(table->aggregator, &process->reported);
    return process;
}

void process_read_clock(const struct process_table *table, struct process *process)
{
    int64_t cpu_ns = proc_cpu_ns((pid_t)process->pid);
    if (!event_counted(table->sampling->events.ticked))
        process->cpu_ns = MAX(process->cpu_ns, cpu_ns);
    process->has_ended |= cpu_ns < 0 && process->pid > 0;
}

static void report(struct process_table *table, struct process *process, bool is_last)
{
    struct process_report *report = &process->reported;
    int64_t cpu_ns = process_clock(process);
    int64_t children_ns = table->sees_all ? process->children_ns - process->earlier_children_ns : 0;
    if (!is_last && cpu_ns == report->cpu_ns && children_ns <= report->children_ns &&
        process->lost_ns == report->lost_ns)
        return;
    report->pid = process->pid;
    memcpy(report->program, process->program, sizeof report->program);
    report->time_ns = clock_ns(CLOCK_MONOTONIC);
    report->cpu_ns = cpu_ns;
    report->excluded_ns =
        process->is_left_out ? cpu_ns - process->billed_ns : MIN(process->excluded_ns, cpu_ns);
    process->billed_ns = MAX(process->billed_ns, cpu_ns - report->excluded_ns);
    report->lost_ns = process->lost_ns;
    report->children_ns = MAX(report->children_ns, children_ns);
    report->is_orphan = process->is_orphan;
    report->has_ended = is_last;
    if (is_last) { /* its parent's count will have these too */
        report->cpu_ns += process->earlier_children_ns;
        report->excluded_ns += process->earlier_children_ns;
    }
    aggregator_report(table->aggregator, report);
}

void process_report(struct process_table *table, struct process *process)
{
    report(table, process, false);
}

void process_begin_program(struct process_table *table, struct process *process,
                           enum process_state state, const char *program)
{
    process_report(table, process);
    process->execs += process->state != PROCESS_UNSAMPLED;
    process->state = state;
    if (program)
        snprintf(process->program, sizeof process->program, "%s", program);
    if (state == PROCESS_REMOTE && events_first_hooked(&table->sampling->events) != EVENT_NONE)
        aggregator_add_note(table->aggregator,
                            "Allocations and locks of programs that cannot load libwick.so, "
                            "such as statically linked ones, are missing.");
}

void process_table_remove(struct process_table *table, size_t index)
{
    struct process *process = table->rows.items[index];
    report(table, process, true);
    memmove(table->rows.items + index, table->rows.items + index + 1,
            (--table->rows.count - index) * sizeof(struct process *));
    if (process_table_find(table, (pid_t)process->pid) == process)
        htab_remove_elt(table->by_pid, process);
    vector_each (row, &table->rows) {
        struct process *child = *row;
        if (child->parent != process)
            continue;
        /* A subreaper in the tree may have taken it over. */
        child->parent = process_table_find_ancestor(table, (pid_t)child->pid);
        child->is_orphan = is_orphan(child);
    }
    if (process->pidfd >= 0)
        close(process->pidfd);
    free(process);
}
