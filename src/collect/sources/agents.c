#include "collect/sources/agents.h"

#include "attach/target.h"
#include "collect/sources/injection.h"
#include "util/helper_process.h"
#include "util/proc.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_SEARCHING = 4, MAX_HELPERS = 32, MAX_SIGNATURES = 4096 };

struct injection {
    const struct process *process; /* NULL once its helper is dismissed */
    enum { QUEUED, SEARCHING, FOUND, LOADING } step;
    uint64_t signature;
    bool has_loop; /* whose stalls are wanted */
    pid_t helper;  /* or 0 */
    int fd;
};

void agents_open(struct sources *sources)
{
    struct agents fresh = {.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
                           .without_runtime = TABLE_OF(uint64_t),
                           .listen_fd = -1};
    sources->agents = xmemdup(&fresh, sizeof fresh, sizeof fresh);
    epoll_ctl(sources->epoll_fd, EPOLL_CTL_ADD, fresh.epoll_fd,
              &(struct epoll_event){.events = EPOLLIN});
}

void agents_forget(const struct process *process)
{
    struct injection *injection = process->handles->injection;
    if (!injection)
        return;
    if (injection->helper)
        shutdown(injection->fd, SHUT_WR);
    injection->process = NULL;
    process->handles->injection = NULL;
}

void agents_search(struct sources *sources, const struct process *process)
{
    agents_forget(process);
    struct injection *injection = xcalloc(1, sizeof *injection);
    injection->process = process;
    process->handles->injection = injection;
    vector_push(&sources->agents->injections, injection);
}

static void add_to_signature(void *signature, const struct mapping *mapping)
{
    if (mapping->is_executable && mapping->inode)
        *(uint64_t *)signature += hash_bytes(mapping->path, strlen(mapping->path)) ^ mapping->inode;
}

/* A number that stands for the set of a process's modules; 0 if they cannot be listed. A search
 * reads every symbol table, which a build that starts one compiler again and again must not cost.
 */
static uint64_t read_signature(const struct injection *injection)
{
    uint64_t signature = 0;
    proc_each_mapping((pid_t)injection->process->pid, add_to_signature, &signature);
    return signature ? signature + injection->has_loop : 0;
}

static void report_finding(struct sources *sources, struct injection *injection,
                           struct injection_finding finding)
{
    const struct process *process = injection->process;
    injection->step = FOUND;
    if (finding.route == ROUTE_NONE)
        agents_forget(process);
    REPORT(sources, ON_RUNTIME, process, .runtime = {finding.route, finding.is_optional});
}

static void report_outcome(struct sources *sources, const struct process *process,
                           const struct injection_outcome *outcome)
{
    agents_forget(process);
    sources->agents->outcomes++;
    if (outcome->has_loaded)
        REPORT(sources, ON_STARTED, process, .method = METHOD_INJECT_AGENT);
    else
        sources_report_refusal(sources, process, METHOD_INJECT_AGENT, &outcome->why);
}

static bool start_helper(const struct agents *agents, struct injection *injection)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    char pid[16];
    snprintf(pid, sizeof pid, "%u", injection->process->pid);
    char *words[] = {PTRACE_HELPER, INJECT_COMMAND, pid,
                     injection->has_loop ? INJECT_LOOP_WORD : NULL, NULL};
    int error_number =
        helper_spawn(&injection->helper, (struct helper_command){words, .fds = {ends[1], ends[1]},
                                                                 .keeps_environment = true});
    close(ends[1]);
    if (error_number) {
        injection->helper = 0;
        close(ends[0]);
        return false;
    }
    injection->fd = ends[0];
    epoll_ctl(agents->epoll_fd, EPOLL_CTL_ADD, injection->fd,
              &(struct epoll_event){.events = EPOLLIN});
    return true;
}

static void begin_search(struct sources *sources, struct injection *injection)
{
    injection->step = SEARCHING;
    injection->has_loop = options_stall_above_ns(sources->sampling) &&
                          proc_holds_any_loop((pid_t)injection->process->pid);
    injection->signature = read_signature(injection);
    if (!injection->signature ||
        table_find(&sources->agents->without_runtime, &injection->signature) ||
        !start_helper(sources->agents, injection))
        report_finding(sources, injection, (struct injection_finding){.route = ROUTE_NONE});
}

static void end_search(struct sources *sources, struct injection *injection,
                       struct injection_finding finding)
{
    struct table *known = &sources->agents->without_runtime;
    if (known->count == MAX_SIGNATURES)
        table_clear(known);
    /* After an exec in the meantime, the helper may have searched another set of modules. */
    if (finding.route == ROUTE_NONE && read_signature(injection) == injection->signature)
        table_intern(known, &injection->signature);
    report_finding(sources, injection, finding);
}

static int listen_beside(struct agents *agents, pid_t pid, struct error *error)
{
    struct target target;
    if (target_open(&target, pid, error) < 0)
        return -1;
    agents->listen_fd = target_listen(&target, &agents->key, error);
    target_close(&target);
    return agents->listen_fd;
}

void agents_inject(struct sources *sources, const struct process *process)
{
    struct agents *agents = sources->agents;
    struct injection *injection = process->handles->injection;
    struct injection_outcome outcome = {.why = {"wick's helper has ended early"}};
    if (injection &&
        (agents->listen_fd >= 0 || listen_beside(agents, (pid_t)process->pid, &outcome.why) >= 0)) {
        struct injection_order order = {*sources->sampling, agents->key};
        injection->step = LOADING;
        if (send(injection->fd, &order, sizeof order, MSG_NOSIGNAL) == sizeof order)
            return;
    }
    report_outcome(sources, process, &outcome);
}

static void close_helper(const struct agents *agents, struct injection *injection)
{
    epoll_ctl(agents->epoll_fd, EPOLL_CTL_DEL, injection->fd, NULL);
    close(injection->fd);
    waitpid(injection->helper, NULL, 0); /* its end of the socket closes only as it exits */
    injection->helper = 0;
}

static void hear_helper(struct sources *sources, struct injection *injection)
{
    union {
        struct injection_finding finding;
        struct injection_outcome outcome;
    } message;
    if (injection->process && injection->step == FOUND)
        agents_forget(injection->process);
    ssize_t size = recv(injection->fd, &message, sizeof message, MSG_DONTWAIT);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0)
        close_helper(sources->agents, injection);
    if (!injection->process)
        return;
    if (injection->step == SEARCHING && size > 0)
        end_search(sources, injection, message.finding);
    else if (injection->step == SEARCHING) /* a helper that died says nothing of these modules */
        report_finding(sources, injection, (struct injection_finding){.route = ROUTE_NONE});
    else
        report_outcome(sources, injection->process,
                       size > 0
                           ? &message.outcome
                           : &(struct injection_outcome){.why = {"wick's helper has crashed"}});
}

void agents_drain(struct sources *sources)
{
    struct agents *agents = sources->agents;
    size_t helpers = 0, searching = 0, kept = 0;
    vector_each (entry, &agents->injections) {
        struct injection *injection = *entry;
        if (injection->helper)
            hear_helper(sources, injection);
        else if (injection->process && searching < MAX_SEARCHING && helpers < MAX_HELPERS)
            begin_search(sources, injection);
        helpers += injection->helper != 0;
        searching += injection->process && injection->step == SEARCHING;
        if (injection->helper || injection->process)
            agents->injections.items[kept++] = injection;
        else
            free(injection);
    }
    agents->injections.count = kept;
}

void agents_close(struct sources *sources)
{
    struct agents *agents = sources->agents;
    vector_each (injection, &agents->injections) {
        if ((*injection)->process)
            agents_forget((*injection)->process);
        if ((*injection)->helper)
            close((*injection)->fd);
        free(*injection);
    }
    vector_free(&agents->injections);
    table_clear(&agents->without_runtime);
    close(agents->epoll_fd);
    free(agents);
    sources->agents = NULL;
}
