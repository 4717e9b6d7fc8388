#include "collect/sources/discovery.h"

#include "common/macros.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void add_attached(struct sources *sources, pid_t pid, bool is_named)
{
    char name[THREAD_NAME_BYTES] = "";
    if (pid == getpid() || tree_find(sources->tree, pid))
        return;
    proc_read_name(pid, pid, name, sizeof name);
    REPORT(sources, ON_ATTACHED, NULL, .pid = pid, .text = name,
           .found = {proc_own_pid(pid), is_named, proc_task_status(pid, pid).children_ns});
}

void discover_attached(struct sources *sources, const pid_t *pids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_attached(sources, pids[i], true);
    for (size_t i = 0; i < sources->tree->rows.count; i++) {
        pid_list children = {0};
        proc_list_children((pid_t)sources->tree->rows.items[i]->pid, &children);
        vector_each (child, &children)
            add_attached(sources, *child, false);
        vector_free(&children);
    }
}

bool discover_is_recent(const struct sources *sources, pid_t pid)
{
    return pid != getpid() && proc_task_status(pid, pid).start_ns >= sources->start_ns;
}

static const struct process *add_found(struct sources *sources, pid_t pid, pid_t own_pid,
                                       const struct process *parent)
{
    return REPORT(sources, ON_FOUND, parent, .pid = pid, .found.own_pid = own_pid);
}

/* Nothing tells of an exec by a program without the library, but its name changes. */
static void follow_name(struct sources *sources, const struct process *process)
{
    char name[THREAD_NAME_BYTES] = "";
    proc_read_name((pid_t)process->pid, (pid_t)process->pid, name, sizeof name);
    if (strncmp(process->program, name, strlen(name)) != 0)
        REPORT(sources, ON_RENAMED, process, .text = name);
}

static bool runs_other_executable(pid_t pid, pid_t other_pid)
{
    struct stat files[2];
    for (int i = 0; i < 2; i++) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/exe", i ? other_pid : pid);
        if (stat(path, &files[i]) < 0)
            return false;
    }
    return files[0].st_ino != files[1].st_ino || files[0].st_dev != files[1].st_dev;
}

/* A new row has its parent's name, which is wrong for a daemon that the parent has only adopted.
 * Other forks keep that name, since /proc gives them the name of the thread that forked. */
static const struct process *add_listed(struct sources *sources, pid_t pid,
                                        const struct process *parent)
{
    const struct process *child = add_found(sources, pid, proc_own_pid(pid), parent);
    if (runs_other_executable(pid, (pid_t)parent->pid))
        follow_name(sources, child);
    return child;
}

static bool descends_from(const struct process *process, const struct process *ancestor)
{
    while (process && process != ancestor)
        process = process->parent;
    return process == ancestor;
}

static void visit(struct sources *sources, const struct process *process)
{
    pid_t pid = (pid_t)process->pid;
    struct task_status status = proc_task_status(pid, pid);
    REPORT(sources, ON_CHILDREN_CLOCK, process, .ns = status.children_ns);
    if (process->state == PROCESS_UNSAMPLED && status.has_made_exec && !process->has_ring)
        follow_name(sources, process);

    pid_list children = {0};
    proc_list_children(pid, &children);
    vector_each (child, &children) {
        const struct process *known = tree_find(sources->tree, *child);
        /* A child may be heard of before its parent. A reused pid must not make a circle of rows.
         */
        if (known && known->parent != process && !descends_from(process, known))
            REPORT(sources, ON_PARENT_FOUND, known, .parent = {process, true});
        else if (!known && discover_is_recent(sources, *child) &&
                 proc_task_status(*child, *child).is_live)
            add_listed(sources, *child, process);
    }
    vector_free(&children);
}

void discover_all(struct sources *sources)
{
    /* Parents come first, so that a child that ends meanwhile is not counted twice. */
    for (size_t i = 0; i < sources->tree->rows.count; i++)
        visit(sources, sources->tree->rows.items[i]);
}

void discover_children(struct sources *sources, const struct process *parent,
                       const pid_list *children)
{
    vector_each (pid, children) {
        const struct process *child = tree_find(sources->tree, *pid);
        if (!child && *pid != getpid() && proc_task_status(*pid, *pid).is_live)
            child = add_listed(sources, *pid, parent);
        if (child && !child->is_noticed)
            REPORT(sources, ON_CHILD_LISTED, child);
    }
}

/* Returns the latest row that has this pid in a pid namespace of its own, or NULL. */
static const struct process *find_sandboxed(struct sources *sources, const struct process *ancestor,
                                            pid_t own_pid)
{
    for (int look = 0; look < 2; look++) {
        for (size_t i = sources->tree->rows.count; i-- > 0;) {
            const struct process *process = sources->tree->rows.items[i];
            if (process->own_pid == own_pid && (pid_t)process->pid != own_pid &&
                process->state != PROCESS_HOST && descends_from(process, ancestor))
                return process;
        }
        if (look == 0)
            discover_all(sources);
    }
    return NULL;
}

const struct process *discover_guest(struct sources *sources, const struct process *owner,
                                     uid_t uid, pid_t own_pid)
{
    const struct process *known = tree_find(sources->tree, own_pid);
    if (known && known->own_pid == own_pid && known->state != PROCESS_HOST && known != owner)
        return known;
    const struct process *parent = known ? NULL : sources_find_ancestor(sources, own_pid);
    struct task_status status = proc_task_status(own_pid, own_pid);
    bool is_lone_fork = status.is_live && !status.has_made_exec &&
                        (uid_t)proc_status_number(own_pid, "Uid", 0, -1) == uid;
    if (!known && (parent || is_lone_fork) && discover_is_recent(sources, own_pid) &&
        proc_own_pid(own_pid) == own_pid)
        return add_found(sources, own_pid, own_pid, parent);
    return find_sandboxed(sources, owner, own_pid);
}

static const struct process *find_launched(struct sources *sources, pid_t pid,
                                           bool may_be_sandboxed)
{
    const struct process *process = tree_find(sources->tree, pid);
    const struct process *parent = process ? NULL : sources_find_ancestor(sources, pid);
    if (parent && discover_is_recent(sources, pid) && proc_task_status(pid, pid).is_live)
        process = add_found(sources, pid, may_be_sandboxed ? proc_own_pid(pid) : pid, parent);
    if (process && process->own_pid == pid)
        return process;
    return may_be_sandboxed ? find_sandboxed(sources, NULL, pid) : NULL;
}

void discover_launch(struct sources *sources, pid_t own_pid, bool may_be_sandboxed)
{
    struct process_event event = {.kind = ON_LAUNCH_FOUND, .pid = own_pid};
    const struct process *process = event.process =
        find_launched(sources, own_pid, may_be_sandboxed);
    if (process && process->state != PROCESS_HOST && process->state != PROCESS_GUEST) {
        pid_t pid = (pid_t)process->pid;
        enum linkage linkage = proc_linkage(pid);
        struct task_status status = proc_task_status(pid, pid);
        /* A fork is not in mid-exec. Its linkage is hidden if it is not dumpable. */
        event.examined.has_program =
            linkage != LINKAGE_UNKNOWN || (status.is_live && !status.has_made_exec);
        event.examined.can_preload = linkage == LINKAGE_DYNAMIC && !proc_is_32_bit(pid);
        event.examined.has_made_exec = status.has_made_exec;
        if (process->state == PROCESS_UNSAMPLED && event.examined.has_made_exec &&
            !process->has_ring)
            follow_name(sources, process);
    }
    sources_report(sources, event);
}
