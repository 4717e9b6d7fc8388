#include "collect/process_tree.h"

#include "common/events.h"
#include "util/clock.h"
#include "util/proc.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

static void read_clock(struct process *process)
{
    int64_t cpu_ns = proc_cpu_ns(process->pid);
    process->cpu_ns = MAX(process->cpu_ns, cpu_ns);
    process->has_ended |= cpu_ns < 0 && process->pid > 0;
}

struct process *process_tree_find(const struct process_tree *tree, pid_t pid)
{
    for (size_t i = tree->processes.count; i-- > 0;)
        if (tree->processes.items[i]->pid == pid)
            return tree->processes.items[i];
    return NULL;
}

static struct process *find_by_own_pid(const struct process_tree *tree, uint32_t own_pid)
{
    for (size_t i = tree->processes.count; i-- > 0;)
        if (tree->processes.items[i]->own_pid == own_pid)
            return tree->processes.items[i];
    return NULL;
}

static struct process *add_process(struct process_tree *tree, const struct arrival *arrival)
{
    const struct hello *hello = &arrival->hello;
    const struct process *parent = find_by_own_pid(tree, hello->parent_pid);
    struct process *process = xmalloc(sizeof *process);
    *process = (struct process){
        .pid = arrival->peer.pid,
        .own_pid = hello->pid,
        .own_parent_pid = hello->parent_pid,
        .pidfd = syscall(SYS_pidfd_open, arrival->peer.pid, 0),
        /* A forked child's parent is known, unless it has ended already. */
        .is_orphan = parent ? parent->is_orphan : hello->flags & HELLO_FORKED && hello->parent_pid,
    };
    process->has_ended = process->pidfd < 0 && errno == ESRCH;
    if (process->pidfd >= 0)
        epoll_ctl(tree->epoll_fd, EPOLL_CTL_ADD, process->pidfd,
                  &(struct epoll_event){.events = EPOLLIN, .data.ptr = process});
    vector_push(&tree->processes, process);
    return process;
}

/* Returns the clock reading at which the program left. */
static int64_t end_program(struct process *process, int64_t now_ns)
{
    member_drain(process->member, now_ns, true);
    return member_account(process->member, process->cpu_ns, true);
}

static void note_root(struct process_tree *tree, const struct hello *hello)
{
    if (!tree->root_program[0]) /* it was running before the recording began */
        tree->earlier_children_ns = MAX(hello->children_cpu_ns, 0);
    tree->has_no_live_total |= hello->flags & HELLO_MIDWAY;
    memcpy(tree->root_program, hello->program, sizeof tree->root_program);
}

void process_tree_admit(void *data, const struct arrival *arrival)
{
    struct process_tree *tree = data;
    const struct hello *hello = &arrival->hello;
    struct process *process = NULL;
    if (!(hello->flags & HELLO_FORKED)) {
        launches_count(&tree->intake->launches, hello->pid, NULL);
        vector_each (known, &tree->processes)
            if ((*known)->pid == arrival->peer.pid && (*known)->own_pid == hello->pid)
                process = *known;
    }

    int64_t start_ns = outside_release(tree->outside, arrival->peer.pid);
    if (process) { /* it has made an exec */
        process->cpu_ns = hello->process_cpu_ns;
        int64_t left_at_ns = end_program(process, clock_ns(CLOCK_MONOTONIC));
        start_ns = MAX(start_ns, left_at_ns);
        member_free(process->member);
    } else {
        process = add_process(tree, arrival);
    }
    process->member = member_new(tree->intake, arrival, start_ns);
    process->cpu_ns = start_ns;
    if (process->pid == tree->root_pid)
        note_root(tree, hello);
}

void process_tree_read_clocks(struct process_tree *tree)
{
    vector_each (process, &tree->processes)
        read_clock(*process);
    outside_read_clocks(tree->outside);
}

static bool is_alive(const struct process *process)
{
    return !process->has_ended && poll(&(struct pollfd){process->pidfd, POLLIN, 0}, 1, 0) == 0;
}

static void mark_orphans(struct process_tree *tree, const struct process *ended)
{
    /* Parents join before their children, so one pass reaches every descendant. */
    VECTOR(uint32_t) parents = {0};
    vector_push(&parents, ended->own_pid);
    vector_each (process, &tree->processes) {
        bool descends = false;
        vector_each (parent, &parents)
            descends |= (*process)->own_parent_pid == *parent;
        if (descends && !(*process)->is_orphan && is_alive(*process)) {
            (*process)->is_orphan = true;
            vector_push(&parents, (*process)->own_pid);
        }
    }
    vector_free(&parents);
}

/* Their ring is read no more. What their samples have explained was to come off the tree's
 * remainder, but no total will include them now. */
static void follow_guests(struct process_tree *tree, const struct member *member)
{
    if (member->paused_at_ns >= 0)
        return;
    vector_each (guest, &member->guests.list)
        if (guest_remains(guest))
            tree->accounted_ns -= outside_follow_orphan(tree->outside, guest->pid);
}

static void end_process(struct process_tree *tree, struct process *process, int64_t now_ns)
{
    struct member *member = process->member;
    read_clock(process); /* which works until its parent has waited for it */
    int64_t accounted_ns = end_program(process, now_ns);
    int64_t outside_until_ns = outside_forget(tree->outside, process->pid);
    accounted_ns = MAX(accounted_ns, outside_until_ns);
    if (member->left_at_ns >= 0 && !member->has_exited && member->paused_at_ns < 0) {
        /* It went on as a program that did not join. */
        aggregator_add_unsampled(tree->intake->aggregator,
                                 member->next_program[0] ? member->next_program
                                                         : member->hello.program,
                                 process->cpu_ns - accounted_ns);
        accounted_ns = MAX(accounted_ns, process->cpu_ns);
    }
    if (!process->is_orphan && tree->accounted_ns < INT64_MAX / 2)
        tree->accounted_ns += accounted_ns;
    if (process->has_ended)
        follow_guests(tree, member);
    member_free(member);
    if (process->pidfd >= 0)
        close(process->pidfd);
}

bool process_tree_reap(struct process_tree *tree, int64_t now_ns, bool all)
{
    bool root_ended = false;
    if (all)
        process_tree_account_so_far(tree);
    vector_each (process, &tree->processes)
        if ((*process)->has_ended)
            mark_orphans(tree, *process);

    size_t kept = 0;
    vector_each (entry, &tree->processes) {
        struct process *process = *entry;
        if (!process->has_ended && !all) {
            tree->processes.items[kept++] = process;
            continue;
        }
        process->is_orphan |= !process->has_ended && process->pid != tree->root_pid;
        root_ended |= process->pid == tree->root_pid;
        end_process(tree, process, now_ns);
        free(process);
    }
    tree->processes.count = kept;
    tree->has_no_live_total |= root_ended;
    return root_ended;
}

enum { MAX_NAMED_SURVIVORS = 5 };

struct survivors {
    pid_t named[MAX_NAMED_SURVIVORS];
    size_t count;
    char *list;
};

static void add_survivor(void *data, pid_t pid, const char *program)
{
    struct survivors *survivors = data;
    for (size_t i = 0; i < MIN(survivors->count, MAX_NAMED_SURVIVORS); i++)
        if (survivors->named[i] == pid)
            return;
    if (survivors->count < MAX_NAMED_SURVIVORS) {
        char *longer = xasprintf("%s%s%s (%d)", survivors->list ?: "", survivors->list ? ", " : "",
                                 program, pid);
        free(survivors->list);
        survivors->list = longer;
        survivors->named[survivors->count] = pid;
    }
    survivors->count++;
}

void process_tree_name_survivors(struct process_tree *tree)
{
    struct survivors survivors = {0};
    outside_each_process(tree->outside, add_survivor, &survivors);
    vector_each (process, &tree->processes)
        add_survivor(&survivors, (*process)->pid, (*process)->member->hello.program);
    if (survivors.count)
        aggregator_add_note(tree->intake->aggregator,
                            NOTE_SURVIVORS ", and no longer sampled: %s%s. --duration follows "
                                           "processes that outlive the command.",
                            survivors.list,
                            survivors.count > MAX_NAMED_SURVIVORS ? " and more" : "");
    free(survivors.list);
}
