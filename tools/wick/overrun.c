#include "overrun.h"

#include "dump/dump.h"
#include "util/clock.h"

#include <signal.h>
#include <unistd.h>

#define GRACE_NS NS_PER_S /* after each of the two signals */

const struct option_spec timeout_option_specs[] = {
    {"timeout", 0, OPTION_DURATION, 0, "TIME",
     "if the command runs longer, print all its stacks and end it"},
    {0},
};

static void add_if_live(pid_list *pids, pid_t pid)
{
    vector_each (known, pids)
        if (*known == pid)
            return;
    if (proc_task_status(pid, proc_live_thread(pid)).is_live)
        vector_push(pids, pid);
}

/* Drops those that have ended, and adds the new descendants of the others. */
static void update_tree(pid_list *pids, const struct collector *collector)
{
    pid_list found = *pids;
    *pids = (pid_list){0};
    if (collector)
        collector_list_processes(collector, &found);
    for (size_t i = 0; i < found.count; i++) {
        size_t count = pids->count;
        add_if_live(pids, found.items[i]);
        if (pids->count > count)
            proc_list_children(found.items[i], &found);
    }
    vector_free(&found);
}

static void signal_all(const pid_list *pids, int number)
{
    vector_each (pid, pids)
        kill(*pid, number);
}

static void await_ends(pid_list *pids, struct child *child, struct collector *collector, bool kills)
{
    int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;
    while ((pids->count || !child->has_ended) && clock_ns(CLOCK_MONOTONIC) < until_ns) {
        if (kills)
            signal_all(pids, SIGKILL);
        if (collector)
            collector_step(collector);
        usleep(5000);
        child_poll(child, false);
        update_tree(pids, collector);
    }
}

void overrun_end(struct child *child, struct collector *collector)
{
    pid_list pids = {0};
    vector_push(&pids, child->pid);
    update_tree(&pids, collector);
    struct dump *dump = dump_take(pids.items, pids.count);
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

    update_tree(&pids, collector);
    signal_all(&pids, SIGTERM);
    signal_all(&pids, SIGCONT);
    await_ends(&pids, child, collector, false);
    await_ends(&pids, child, collector, true);
    if (pids.count)
        fprintf(stderr, "wick: process %d could not be ended\n", pids.items[0]);
    vector_free(&pids);
}
