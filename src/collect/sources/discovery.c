#include "collect/sources/discovery.h"

#include "common/macros.h"
#include "util/proc.h"

#include <unistd.h>

/* Opening perf can take longer than a brief program takes to run. */
#define MIN_AGE_NS (3 * NS_PER_MS)
/* A dynamic program that has not joined by then has lost its LD_PRELOAD, or cannot reach us. */
#define JOINING_NS (100 * NS_PER_MS)

static bool is_recent(const struct process_table *table, pid_t pid)
{
    return pid != getpid() && proc_task_status(pid, pid).start_ns >= table->start_ns;
}

/* Nothing tells of an exec by a program without the library, but its name changes. */
static void follow_name(struct process_table *table, struct process *process)
{
    char name[THREAD_NAME_BYTES] = "";
    proc_read_name((pid_t)process->pid, (pid_t)process->pid, name, sizeof name);
    if (strncmp(process->program, name, strlen(name)) != 0)
        process_begin_program(table, process, PROCESS_UNSAMPLED, name);
}

static void visit(struct process_table *table, struct process *process)
{
    pid_t pid = (pid_t)process->pid;
    struct task_status status = proc_task_status(pid, pid);
    if (process->state != PROCESS_HOST || !process->left_at_ns)
        process->children_ns = MAX(process->children_ns, status.children_ns);
    if (process->state == PROCESS_UNSAMPLED && status.has_made_exec && !process->host)
        follow_name(table, process);

    pid_list children = {0};
    proc_list_children(pid, &children);
    vector_each (child, &children)
        if (!process_table_find(table, *child) && is_recent(table, *child) &&
            proc_task_status(*child, *child).is_live)
            process_table_add(table, *child, process)->own_pid = proc_own_pid(*child);
    vector_free(&children);
}

void discover_all(struct process_table *table)
{
    /* Parents come first, so that a child that ends meanwhile is not counted twice. */
    for (size_t i = 0; i < table->rows.count; i++)
        visit(table, table->rows.items[i]);
}

static bool descends_from(const struct process *process, const struct process *ancestor)
{
    while (process && process != ancestor)
        process = process->parent;
    return process == ancestor;
}

/* The latest row with this number in a pid namespace of its own. */
static struct process *find_sandboxed(struct process_table *table, const struct process *ancestor,
                                      pid_t own_pid)
{
    for (int look = 0; look < 2; look++) {
        for (size_t i = table->rows.count; i-- > 0;) {
            struct process *process = table->rows.items[i];
            if (process->own_pid == own_pid && (pid_t)process->pid != own_pid &&
                process->state != PROCESS_HOST && descends_from(process, ancestor))
                return process;
        }
        if (look == 0)
            discover_all(table);
    }
    return NULL;
}

struct process *discover_guest(struct process_table *table, const struct process *owner, uid_t uid,
                               pid_t own_pid)
{
    struct process *known = process_table_find(table, own_pid);
    if (known && known->own_pid == own_pid && known->state != PROCESS_HOST && known != owner)
        return known;
    struct process *parent = known ? NULL : process_table_find_ancestor(table, own_pid);
    struct task_status status = proc_task_status(own_pid, own_pid);
    bool is_lone_fork = status.is_live && !status.has_made_exec &&
                        (uid_t)proc_status_number(own_pid, "Uid", 0, -1) == uid;
    if (!known && (parent || is_lone_fork) && is_recent(table, own_pid) &&
        proc_own_pid(own_pid) == own_pid)
        return process_table_add(table, own_pid, parent);
    return find_sandboxed(table, owner, own_pid);
}

static struct process *find_launched(struct process_table *table, const struct launch *launch)
{
    pid_t pid = (pid_t)launch->pid;
    struct process *process = process_table_find(table, pid);
    struct process *parent = process ? NULL : process_table_find_ancestor(table, pid);
    if (parent && is_recent(table, pid) && proc_task_status(pid, pid).is_live) {
        process = process_table_add(table, pid, parent);
        process->own_pid = launch->may_be_sandboxed ? proc_own_pid(pid) : pid;
    }
    if (process && process->own_pid == pid)
        return process;
    return launch->may_be_sandboxed ? find_sandboxed(table, NULL, pid) : NULL;
}

enum verdict { WAIT, ADOPTED, GIVEN_UP };

static enum verdict consider(struct process_table *table, struct outside *outside,
                             const struct launch *launch, int64_t age_ns)
{
    enum verdict not_yet = age_ns < JOINING_NS ? WAIT : GIVEN_UP;
    if (age_ns < MIN_AGE_NS && !(outside && outside_has_started(outside)))
        return WAIT;
    struct process *process = find_launched(table, launch);
    if (!process)
        return launch->may_be_sandboxed ? not_yet : GIVEN_UP;
    pid_t pid = (pid_t)process->pid;
    if (process->state == PROCESS_HOST || process->state == PROCESS_GUEST)
        return WAIT;
    if (process->state == PROCESS_UNSAMPLED && launch->name[0])
        process_begin_program(table, process, PROCESS_UNSAMPLED, launch->name);
    process->is_left_out = false;

    enum linkage linkage = proc_linkage(pid);
    bool cannot_join = linkage == LINKAGE_STATIC || proc_is_32_bit(pid) ||
                       (process->pid != launch->pid && process->host && !process->left_at_ns &&
                        proc_task_status(pid, pid).has_made_exec);
    if (linkage == LINKAGE_UNKNOWN)
        return not_yet;
    /* A parent that tells us nothing may be about to trace its child itself. */
    bool may_be_wanted = !launch->name[0] && outside && outside_traces(outside);
    if (table->preloads && (!cannot_join || may_be_wanted) && age_ns < JOINING_NS)
        return WAIT;
    return outside && outside_adopt(outside, process) ? ADOPTED : GIVEN_UP;
}

bool discover_launches(struct process_table *table, struct outside *outside, int64_t now_ns)
{
    struct table *launches = &table->launches.by_pid;
    bool has_fresh = false;
    for (uint32_t id = 0; id < launches->count; id++) {
        const struct launch before = *(struct launch *)table_at(launches, id);
        int64_t age_ns = now_ns - before.since_ns;
        if (before.unanswered <= 0 || before.is_given_up)
            continue;
        enum verdict verdict = consider(table, outside, &before, age_ns);
        has_fresh |= verdict == WAIT && age_ns < JOINING_NS;
        /* Adopting hears of more launches, which moves them. */
        struct launch *launch = table_at(launches, id);
        launch->unanswered -= verdict == ADOPTED ? before.unanswered : 0;
        launch->is_given_up = verdict == GIVEN_UP && launch->since_ns == before.since_ns;
    }
    return has_fresh;
}
