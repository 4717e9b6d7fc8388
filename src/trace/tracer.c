#include "trace/tracer.h"

#include "ptrace/tracee.h"
#include "trace/helper/server.h"
#include "trace/protocol.h"
#include "util/helper_process.h"
#include "util/proc.h"
#include "wire/host_calls.h"

#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* Under Yama only an ancestor may trace a process, and the helper is none. A thread of the worker
 * then serves in its place. */
static struct server {
    int fd; /* or -1 */
    pid_t pid;
} helper = {-1, 0}, own_thread = {-1, 0};

struct tracer {
    struct trace_request request;
    struct server *server;
};

int tracer_check(struct error *error)
{
    struct utsname system;
    if (uname(&system) < 0 || strverscmp(system.release, cpu_first_harmless_kernel) < 0)
        return fail(error, "before Linux %s, a CPU timer's signal can end a system call early",
                    cpu_first_harmless_kernel);
    /* No process has the id 0, so any other error comes from a filter. */
    if (seccomp_is_active() && (!call_is_survivable((struct host_call){SYS_ptrace, -1}) ||
                                (ptrace(PTRACE_SEIZE, 0, 0, 0) < 0 && errno != ESRCH)))
        return fail(error, "a seccomp filter forbids ptrace; in Docker, use --cap-add SYS_PTRACE");
    return 0;
}

static void close_server(struct server *server)
{
    if (server->fd >= 0)
        close(server->fd);
    if (server->pid)
        waitpid(server->pid, NULL, 0);
    *server = (struct server){-1, 0};
}

/* The helper's CPU time then counts as the worker's, and it is left to no other process to reap. */
__attribute__((destructor)) static void close_helper(void)
{
    close_server(&helper);
}

static void *serve_in_thread(void *fd)
{
    server_run((int)(intptr_t)fd, 0);
    return NULL;
}

/* Returns an error number, or 0. */
static int open_server(struct server *server)
{
    int ends[2], error_number;
    pthread_t thread;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return errno;
    if (server == &helper)
        error_number =
            helper_spawn(&server->pid, (struct helper_command){(char *[]){PTRACE_HELPER, NULL},
                                                               .fds = {ends[1], ends[1]}});
    else if (!(error_number = thread_start(&thread, serve_in_thread, (void *)(intptr_t)ends[1])))
        pthread_detach(thread);
    if (server == &helper || error_number)
        close(ends[1]);
    server->fd = ends[0];
    if (error_number)
        close_server(server);
    return error_number;
}

static bool receive_events(int fd, size_t count, traced_events *events)
{
    for (struct traced_event event; count; count--) {
        if (!move_bytes(fd, RECEIVE, &event, sizeof event))
            return false;
        event.stack = xmalloc(event.stack_size);
        if (!move_bytes(fd, RECEIVE, event.stack, event.stack_size)) {
            free(event.stack);
            return false;
        }
        vector_push(events, event);
    }
    return true;
}

/* A helper that was killed has let go, as after a stop, so tracing may start again. */
static struct trace_reply ask(struct tracer *tracer, int kind, traced_events *events)
{
    struct trace_reply reply;
    int fd = tracer->server->fd;
    tracer->request.kind = kind;
    if (move_bytes(fd, SEND, &tracer->request, sizeof tracer->request) &&
        move_bytes(fd, RECEIVE, &reply, sizeof reply) &&
        (!events || receive_events(fd, reply.event_count, events)))
        return reply;
    close_server(tracer->server);
    return (struct trace_reply){EPIPE, TRACER_SAW_STOP, 0};
}

struct tracer *tracer_new(pid_t pid, int64_t interval_ns, int budget_ratio, bool accepts_risks)
{
    static uint32_t last_id;
    struct tracer tracer = {{.id = ++last_id,
                             .pid = pid,
                             .interval_ns = interval_ns,
                             .budget_ratio = budget_ratio,
                             .accepts_risks = accepts_risks},
                            &helper};
    return xmemdup(&tracer, sizeof tracer, sizeof tracer);
}

static int start_on_server(struct tracer *tracer, int kind)
{
    int error_number = tracer->server->fd < 0 ? open_server(tracer->server) : 0;
    return error_number ?: ask(tracer, kind, NULL).error_number;
}

/* Another tracer's visit causes the same error as Yama. The worker's own thread is the last resort,
 * since a stop of the worker then stops the program too. */
static int start_on_either_server(struct tracer *tracer, int kind)
{
    int error_number = start_on_server(tracer, kind);
    if (error_number != EPERM || tracer->server != &helper ||
        !proc_is_own_descendant(tracer->request.pid))
        return error_number;
    ask(tracer, REQUEST_FREE, NULL);
    tracer->server = &own_thread;
    return start_on_server(tracer, kind);
}

bool tracer_catch_exec(struct tracer *tracer)
{
    return start_on_either_server(tracer, REQUEST_CATCH_EXEC) == 0;
}

void tracer_await_exec(struct tracer *tracer)
{
    ask(tracer, REQUEST_AWAIT_EXEC, NULL);
}

int tracer_start(struct tracer *tracer, enum trace_scope scope, struct error *error)
{
    pid_t pid = tracer->request.pid;
    tracer->request.scope = scope;
    int error_number = start_on_either_server(tracer, REQUEST_START);
    if (!error_number)
        return 0;
    if (error_number == ENOEXEC)
        return fail(error, "it has no vDSO, or cannot be read");
    if (error_number == EBUSY)
        return fail(error, "it waits for a whole message with descriptors, which tracing could "
                           "make it lose; --engine timer accepts that");
    if (error_number != EPERM && error_number != ESRCH)
        return fail(error, "cannot start a helper to trace it: %s", strerror(error_number));
    tracee_explain_refusal(&(struct tracee){.pid = pid, .tid = proc_live_thread(pid)}, error_number,
                           error);
    return -1;
}

enum tracer_state tracer_take(struct tracer *tracer, traced_events *events)
{
    return ask(tracer, REQUEST_TAKE, events).state;
}

void tracer_ask_to_stop(struct tracer *tracer)
{
    ask(tracer, REQUEST_ASK_TO_STOP, NULL);
}

void tracer_stop(struct tracer *tracer)
{
    ask(tracer, REQUEST_STOP, NULL);
}

void tracer_free(struct tracer *tracer)
{
    ask(tracer, REQUEST_FREE, NULL);
    free(tracer);
}
