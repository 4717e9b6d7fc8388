#include "overrun.h"

#include "dump/dump.h"
#include "util/clock.h"
#include "util/text.h"

#include <signal.h>
#include <unistd.h>

#define GRACE_NS NS_PER_S /* after each of the two signals */

const struct option_spec timeout_option_specs[] = {
    {"timeout", 0, OPTION_DURATION, 0, "TIME",
     "if the command runs longer, print all its stacks and end it"},
    {0},
};

struct doomed_tree {
    pid_list pids;
    const pid_list *earlier_children;
    struct collector *collector;
};

static bool is_listed(const pid_list *pids, pid_t pid)
{
    vector_each (known, pids)
        if (*known == pid)
            return true;
    return false;
}

static void add_if_live(pid_list *pids, pid_t pid)
{
    if (!is_listed(pids, pid) && proc_task_status(pid, proc_live_thread(pid)).is_live)
        vector_push(pids, pid);
}

/* wick starts no program but itself and the reader, which lies in memory. Once the reader has made
 * itself undumpable, only root sees its executable, but by then it has taken its name. */
static bool is_helper(pid_t pid)
{
    char path[32], program[PATH_MAX] = "", own[PATH_MAX] = "";
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (readlink(path, program, sizeof program - 1) <= 0) {
        proc_read_name(pid, pid, program, THREAD_NAME_BYTES);
        return strcmp(program, "wick-reader") == 0;
    }
    return readlink("/proc/self/exe", own, sizeof own - 1) > 0 &&
           (strcmp(program, own) == 0 || starts_with(program, "/memfd:wick-reader"));
}

static void add_adopted(pid_list *pids, const pid_list *earlier_children)
{
    pid_list children = {0};
    proc_list_children(getpid(), &children);
    vector_each (child, &children)
        if (!is_listed(earlier_children, *child) && !is_helper(*child))
            vector_push(pids, *child);
    vector_free(&children);
}

/* Drops those that have ended, and adds the new descendants of the others. */
static void update_tree(struct doomed_tree *tree)
{
    pid_list found = tree->pids, *pids = &tree->pids;
    *pids = (pid_list){0};
    for (size_t i = 0, last_known = found.count - 1; i < found.count; i++) {
        size_t count = pids->count;
        add_if_live(pids, found.items[i]);
        if (pids->count > count)
            proc_list_children(found.items[i], &found);
        /* Last, since a process that was just seen to have ended has left its children to wick. */
        if (i == last_known)
            add_adopted(&found, tree->earlier_children);
    }
    vector_free(&found);
}

static void signal_all(const pid_list *pids, int number)
{
    vector_each (pid, pids)
        kill(*pid, number);
}

static void await_ends(struct doomed_tree *tree, struct child *child, bool kills)
{
    int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;
    while ((tree->pids.count || !child->has_ended) && clock_ns(CLOCK_MONOTONIC) < until_ns) {
        if (kills)
            signal_all(&tree->pids, SIGKILL);
        if (tree->collector)
            collector_step(tree->collector);
        usleep(5000);
        child_poll(child, false);
        update_tree(tree);
    }
}

void overrun_end(struct child *child, struct collector *collector)
{
    struct doomed_tree tree = {.earlier_children = &child->earlier_children,
                               .collector = collector};
    vector_push(&tree.pids, child->pid);
    update_tree(&tree);
    struct dump *dump = dump_take(tree.pids.items, tree.pids.count);
    char *text = NULL;
    size_t size = 0;
    FILE *out =
        open_memstream(&text, &size); /* so that the command's output does not cut into it */
    fputs("wick: the command has not ended within --timeout. This is what it was doing:\n",
          out ?: stderr);
    dump_print(out ?: stderr, dump);
    dump_free(dump);
    if (out && fclose(out) == 0)
        fprintf(stderr, "%s\n", text);
    free(text);

    update_tree(&tree);
    signal_all(&tree.pids, SIGTERM);
    signal_all(&tree.pids, SIGCONT);
    await_ends(&tree, child, false);
    await_ends(&tree, child, true);
    if (tree.pids.count)
        fprintf(stderr, "wick: process %d could not be ended\n", tree.pids.items[0]);
    vector_free(&tree.pids);
}
