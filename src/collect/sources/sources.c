#include "collect/sources/sources.h"

#include "aggregate/aggregator.h"
#include "util/clock.h"
#include "util/proc.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

void sources_init(struct sources *sources, struct tree_settings settings)
{
    struct tree *tree = xmalloc(sizeof *tree);
    settings.handles_size = sizeof(struct process_handles);
    tree_init(tree, &settings, geteuid());
    *sources = (struct sources){
        .sampling = settings.sampling,
        .tree = tree,
        .remotes.injects_agents = tree->settings.injects_agents,
        .notes.is_attached = settings.injects_agents,
        .rate = rate_new(settings.sampling),
        .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
        .start_ns = proc_task_status(getpid(), getpid()).start_ns,
    };
}

void sources_connect(struct sources *sources, struct aggregator *aggregator)
{
    sources->aggregator = sources->remotes.aggregator = sources->notes.aggregator = aggregator;
    sources->files = sources->remotes.files = file_pool_new(aggregator);
}

void sources_free(struct sources *sources)
{
    file_pool_free(sources->files);
    kernel_symbols_free(&sources->remotes.kernel);
    vector_free(&sources->remotes.record);
    vector_free(&sources->waiting);
    string_table_free(&sources->notes.programs);
    tree_free((struct tree *)sources->tree);
    free((struct tree *)sources->tree);
    close(sources->epoll_fd);
}

const struct process *sources_find_ancestor(const struct sources *sources, pid_t pid)
{
    while ((pid = proc_parent(pid)) > 0 && pid != getpid()) {
        const struct process *process = tree_find(sources->tree, pid);
        if (process && !process->has_ended)
            return process;
    }
    return NULL;
}

static void watch_end(struct sources *sources, const struct process *process)
{
    int pidfd = process->handles->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    if (pidfd >= 0)
        epoll_ctl(sources->epoll_fd, EPOLL_CTL_ADD, pidfd,
                  &(struct epoll_event){.events = EPOLLIN, .data.ptr = (void *)process});
    else if (errno == ESRCH && !process->is_watched) /* whose perf records are yet to be read */
        REPORT(sources, ON_ENDED, process);
}

static void explain(struct sources *sources, const struct process *process)
{
    notes_explain(&sources->notes, sources->sampling, process);
    if (process->choice.method == METHOD_PROCESS_TIMER)
        aggregator_note_itimer(sources->aggregator);
}

static void find_parent(struct sources *sources, const struct process *process)
{
    pid_t pid = (pid_t)process->pid;
    const struct process *ancestor = sources_find_ancestor(sources, pid);
    REPORT(sources, ON_PARENT_FOUND, process,
           .parent = {ancestor, ancestor || proc_task_status(pid, pid).is_live});
}

const struct process *sources_report(struct sources *sources, struct process_event event)
{
    action_list actions = {0};
    event.time_ns = event.time_ns ?: clock_ns(CLOCK_MONOTONIC);
    const struct process *process = tree_apply((struct tree *)sources->tree, &event, &actions);
    vector_each (action, &actions) {
        if (action->kind == ACTION_REPORT)
            aggregator_report(sources->aggregator, &action->report);
        else if (action->kind == ACTION_EXPLAIN)
            explain(sources, action->process);
        else if (action->kind == ACTION_WATCH_END)
            watch_end(sources, action->process);
        else if (action->kind == ACTION_FIND_PARENT)
            find_parent(sources, action->process);
        else
            vector_push(&sources->waiting, *action);
    }
    vector_free(&actions);
    return process;
}

void sources_read_clock(struct sources *sources, const struct process *process, int64_t now_ns)
{
    REPORT(sources, ON_CLOCK, process, .time_ns = now_ns, .ns = proc_cpu_ns((pid_t)process->pid));
}

void sources_report_refusal(struct sources *sources, const struct process *process,
                            enum method method, const struct error *why)
{
    pid_t pid = (pid_t)process->pid;
    bool is_live = proc_task_status(pid, proc_live_thread(pid)).is_live;
    sources_read_clock(sources, process, 0);
    REPORT(sources, ON_REFUSED, process, .text = is_live && why ? why->message : NULL,
           .method = method);
}

void sources_report_loss(struct sources *sources, const struct process *process, uint64_t samples,
                         int64_t weight)
{
    sources->lost_samples += samples;
    REPORT(sources, ON_LOSS, process, .ns = weight);
}

struct remote *sources_add_remote(struct sources *sources, const struct process *process,
                                  const struct remote *parent)
{
    struct remote *remote = remote_new(&sources->remotes, process->pid, parent);
    remote->account = process_account(process);
    memcpy(remote->program, process->program, sizeof process->program);
    return process->handles->remote = remote;
}

void sources_inspect_remote(struct sources *sources, const struct process *process)
{
    struct remote *remote = process->handles->remote;
    pid_t pid = (pid_t)process->pid;
    proc_read_name(pid, pid, remote->program, sizeof remote->program);
    remote_read_mappings(remote);
    REPORT(sources, ON_NAME_READ, process, .text = remote->program);
}

void sources_remove(struct sources *sources, const struct process *process)
{
    if (process->handles->remote)
        remote_free(process->handles->remote);
    /* A helper that is being started may hold a copy of the pidfd, which would keep it watched. */
    if (process->handles->pidfd >= 0) {
        epoll_ctl(sources->epoll_fd, EPOLL_CTL_DEL, process->handles->pidfd, NULL);
        close(process->handles->pidfd);
    }
    size_t kept = 0;
    vector_each (action, &sources->waiting)
        if (action->process != process)
            sources->waiting.items[kept++] = *action;
    sources->waiting.count = kept;
    REPORT(sources, ON_DRAINED, process);
}
