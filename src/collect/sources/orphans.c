#include "collect/sources/orphans.h"

#include "collect/sources/discovery.h"
#include "collect/sources/perf/tracking.h"

#include <unistd.h>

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

static void examine(struct sources *sources, const struct session_key *key, pid_t pid, pid_t reaper,
                    pid_t tree_session)
{
    if (!discover_is_recent(sources, pid) || !proc_task_status(pid, pid).is_live)
        return;
    outside_drain(sources); /* perf's records may tell of its fork */
    if (tree_find(sources->tree, pid))
        return;
    char name[THREAD_NAME_BYTES] = "";
    proc_read_name(pid, pid, name, sizeof name);
    pid_t session = getsid(pid);
    bool has_moved = session > 0 && session != getsid(reaper);
    bool is_our_session = tree_find(sources->tree, session) || session == getpid();
    if ((has_moved && is_our_session) || (key && has_key(pid, key)) ||
        is_fork_of_a_row(sources->tree, pid)) {
        const struct process *orphan =
            REPORT(sources, ON_FOUND, NULL, .pid = pid, .found.own_pid = proc_own_pid(pid));
        REPORT(sources, ON_NAME_READ, orphan, .text = name);
        REPORT(sources, ON_CHILD_LISTED, orphan);
    } else if (has_moved && session != pid && session == tree_session) {
        notes_name_stray(&sources->notes, name);
    }
}

void orphans_find(struct sources *sources, const struct session_key *key)
{
    const struct tree *tree = sources->tree;
    pid_t first = tree->rows.count ? (pid_t)tree->rows.items[0]->pid : getpid();
    pid_t tree_session = getsid(first);
    for (pid_t below = first, reaper; (reaper = proc_parent(below)) > 0; below = reaper) {
        pid_list children = {0};
        proc_list_children(reaper, &children);
        vector_each (child, &children)
            if (*child != below && !tree_find(tree, *child))
                examine(sources, key, *child, reaper, tree_session);
        vector_free(&children);
    }
}
