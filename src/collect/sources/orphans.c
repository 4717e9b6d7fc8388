#include "collect/sources/orphans.h"

#include "collect/sources/discovery.h"
#include "collect/sources/perf/tracking.h"

#include <sys/stat.h>
#include <unistd.h>

#define LEAST_NAMED_CPU_NS (20 * NS_PER_MS)

enum { MAX_STRAYS = 32, ENTRY_BYTES = 4096 };

static bool has_key(pid_t pid, const struct session_key *key)
{
    char token[2 * TOKEN_BYTES + 1], *options = proc_variable(pid, OPTIONS_VARIABLE);
    format_hex(token, key->token, TOKEN_BYTES);
    bool is_found = options && strstr(options, token);
    free(options);
    return is_found;
}

/* Forks keep the stack's address, so all who share it descend from the one that made the exec. */
static bool is_fork_of_a_row(const struct tree *tree, pid_t pid)
{
    struct task_status orphan = proc_task_status(pid, pid);
    if (orphan.has_made_exec || !orphan.random_stack)
        return false;
    vector_each (row, &tree->rows) {
        struct task_status known = proc_task_status((pid_t)(*row)->pid, (pid_t)(*row)->pid);
        if (known.has_made_exec && known.random_stack == orphan.random_stack)
            return true;
    }
    return false;
}

/* A launcher that clears the environment passes on a few variables at most. */
static bool has_cleared_environment(pid_t pid)
{
    char bytes[ENTRY_BYTES];
    ssize_t size = proc_read_entry(pid, pid, "environ", bytes, sizeof bytes);
    return size >= 0 &&
           2 * size < proc_read_entry(getpid(), getpid(), "environ", bytes, sizeof bytes);
}

static bool share_cgroups(pid_t one, pid_t other)
{
    char ones[ENTRY_BYTES] = "", others[ENTRY_BYTES] = "";
    proc_read_entry(one, one, "cgroup", ones, sizeof ones);
    proc_read_entry(other, other, "cgroup", others, sizeof others);
    return memcmp(ones, others, sizeof ones) == 0;
}

/* Services have small environments too, but each has a control group of its own. */
static bool may_be_daemon_of(pid_t pid, pid_t member)
{
    return has_cleared_environment(pid) && share_cgroups(pid, member);
}

/* The worker's helpers run its executable, except for the readers. The worker of another recording
 * may run another copy. */
static bool is_part_of_wick(pid_t pid)
{
    char name[THREAD_NAME_BYTES] = "", path[32];
    struct stat own, other;
    proc_read_name(pid, pid, name, sizeof name);
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return strcmp(name, "wick") == 0 || strcmp(name, "wick-reader") == 0 ||
           (stat("/proc/self/exe", &own) == 0 && stat(path, &other) == 0 &&
            own.st_dev == other.st_dev && own.st_ino == other.st_ino);
}

static bool has_foreign_environment(const struct orphans *orphans, pid_t pid)
{
    /* The kernel does not show the environment of a setuid program. */
    return orphans->inherit_key && proc_read_entry(pid, pid, "environ", &(char){0}, 1) > 0 &&
           !has_cleared_environment(pid);
}

static void add_stray(struct orphans *orphans, pid_t pid)
{
    vector_each (known, &orphans->strays)
        if (known->pid == pid)
            return;
    if (orphans->strays.count < MAX_STRAYS)
        vector_push(&orphans->strays, (struct stray){pid, proc_task_status(pid, pid).start_ns});
}

struct search {
    struct orphans *orphans;
    struct sources *sources;
    const struct session_key *key;
    pid_t member; /* of the tree, or the worker if none is left */
};

static void examine(const struct search *search, pid_t pid, pid_t reaper)
{
    struct sources *sources = search->sources;
    if (!discover_is_recent(sources, pid) || !proc_task_status(pid, pid).is_live)
        return;
    outside_drain(sources); /* perf's records may tell of its fork */
    if (tree_find(sources->tree, pid))
        return;
    pid_t session = getsid(pid);
    bool has_moved = session > 0 && session != getsid(reaper);
    /* All of a session descends from its leader. Only the worker may have led one before the
     * recording, as a shell that ran other programs and then made an exec. */
    bool is_ours = (search->key && has_key(pid, search->key)) ||
                   is_fork_of_a_row(sources->tree, pid) ||
                   (has_moved && tree_find(sources->tree, session));
    if (!is_ours && (has_foreign_environment(search->orphans, pid) || is_part_of_wick(pid)))
        return;
    if (is_ours || (has_moved && session == getpid())) {
        char name[THREAD_NAME_BYTES] = "";
        proc_read_name(pid, pid, name, sizeof name);
        const struct process *orphan =
            REPORT(sources, ON_FOUND, NULL, .pid = pid, .found.own_pid = proc_own_pid(pid));
        REPORT(sources, ON_NAME_READ, orphan, .text = name);
        REPORT(sources, ON_CHILD_LISTED, orphan);
    } else if ((has_moved && session != pid && session == getsid(search->member)) ||
               may_be_daemon_of(pid, search->member)) {
        /* Any process seems to have an empty environment once it has begun to exit. */
        if (proc_task_status(pid, pid).is_live)
            add_stray(search->orphans, pid);
    }
}

void orphans_find(struct orphans *orphans, struct sources *sources, const struct session_key *key)
{
    const struct tree *tree = sources->tree;
    struct search search = {orphans, sources, key,
                            tree->rows.count ? (pid_t)tree->rows.items[0]->pid : getpid()};
    for (pid_t below = search.member, reaper; (reaper = proc_parent(below)) > 0; below = reaper) {
        pid_list children = {0};
        proc_list_children(reaper, &children);
        vector_each (child, &children)
            if (*child != below && !tree_find(tree, *child))
                examine(&search, *child, reaper);
        vector_free(&children);
    }
}

void orphans_name_strays(struct orphans *orphans, struct sources *sources)
{
    size_t kept = 0;
    vector_each (stray, &orphans->strays) {
        char name[THREAD_NAME_BYTES] = "";
        pid_t pid = stray->pid;
        bool matters = proc_cpu_ns(pid) >= LEAST_NAMED_CPU_NS;
        if (matters)
            proc_read_name(pid, pid, name, sizeof name);
        if (tree_find(sources->tree, pid) || proc_task_status(pid, pid).start_ns != stray->start_ns)
            continue;
        if (!matters)
            orphans->strays.items[kept++] = *stray;
        /* During an exec, the environment seems empty and the name is not yet the program's. */
        else if (!has_foreign_environment(orphans, pid) && !is_part_of_wick(pid))
            notes_name_stray(&sources->notes, name);
    }
    orphans->strays.count = kept;
}
