#include "trace/helper/server.h"

#include "trace/helper/stops.h"
#include "trace/protocol.h"
#include "util/clock.h"
#include "util/helper_process.h"
#include "util/proc.h"
#include "wire/host_calls.h"

#include <poll.h>
#include <unistd.h>

/* If an ignored signal ends a sleep that began since the last look, its timeout starts again. */
enum { LOOK_EVERY_MS = 10 };
enum { THREAD_STACK_BYTES = 256 << 10 };

/* Starting before main makes this work in every program that links this file. */
__attribute__((constructor)) static void serve_if_helper(int argc, char **argv)
{
    if (argc != 1 || strcmp(argv[0], PTRACE_HELPER) != 0)
        return;
    prctl(PR_SET_NAME, PTRACE_HELPER);
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
    server_run(STDIN_FILENO, getppid());
    _exit(0);
}

int thread_start(pthread_t *thread, void *(*function)(void *), void *data)
{
    pthread_attr_t attributes;
    sigset_t all, own_mask;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &own_mask);
    int error_number = pthread_create(thread, &attributes, function, data);
    pthread_sigmask(SIG_SETMASK, &own_mask, NULL);
    pthread_attr_destroy(&attributes);
    return error_number;
}

static void wake(const struct traced_process *process)
{
    if (process->has_tracer)
        pthread_kill(process->tracer, WAKE_SIGNAL);
}

static void ask_to_stop(struct traced_process *process, enum tracer_state why)
{
    process->is_held = false;
    process->asked_state = why;
    wake(process);
}

static void stop(struct traced_process *process)
{
    process->is_held = false;
    if (!process->has_tracer)
        return;
    /* The signal is sent again and again, since it may come just before the tracer's wait. */
    for (; pthread_tryjoin_np(process->tracer, NULL) != 0; usleep(100))
        ask_to_stop(process, TRACER_DONE);
    /* The kernel lets go of the tracees only after it has woken whoever joins their tracer. */
    while (syscall(SYS_tgkill, getpid(), process->tracer_tid, 0) == 0)
        usleep(20);
    process->has_tracer = false;
}

static int await_tracer(struct traced_process *process)
{
    while (sem_wait(&process->has_seized) < 0)
        continue;
    if (process->seize_error)
        stop(process);
    return process->seize_error;
}

static int start_tracer(struct traced_process *process, bool begins_at_exec)
{
    sem_init(&process->has_seized, 0, 0);
    sem_init(&process->may_go_on, 0, 0);
    process->seize_error = 0;
    process->begins_at_exec = begins_at_exec;
    process->state = TRACER_RUNNING;
    process->asked_state = TRACER_RUNNING;
    int error_number = thread_start(&process->tracer, stops_serve, process);
    if (error_number)
        return error_number;
    process->has_tracer = true;
    return await_tracer(process);
}

static int start(struct traced_process *process, enum trace_scope scope)
{
    bool is_held = process->is_held;
    process->is_held = false;
    if (!is_held)
        stop(process);
    process->scope = scope;
    if (!is_held)
        return start_tracer(process, false);
    sem_post(&process->may_go_on);
    return await_tracer(process);
}

static void free_events(traced_events *events)
{
    vector_each (event, events)
        free(event->stack);
    vector_free(events);
}

static void free_process(void *data)
{
    struct traced_process *process = data;
    stop(process);
    free_events(&process->events);
    vector_free(&process->spent_timers);
    free(process);
}

static struct traced_process *add_process(htab_t processes, const struct trace_request *request)
{
    struct traced_process *process = xmalloc(sizeof *process);
    *process = (struct traced_process){.id = request->id,
                                       .pid = request->pid,
                                       .interval_ns = request->interval_ns,
                                       .budget_ratio = request->budget_ratio,
                                       .accepts_risks = request->accepts_risks,
                                       .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .state = TRACER_SAW_STOP};
    return *htab_find_slot(processes, &process->id, INSERT) = process;
}

static enum tracer_state take(struct traced_process *process, traced_events *events)
{
    pthread_mutex_lock(&process->lock);
    enum tracer_state state = process->state;
    *events = process->events;
    process->events = (traced_events){0};
    process->queued_bytes = 0;
    pthread_mutex_unlock(&process->lock);
    return state;
}

static bool answer(int fd, htab_t processes)
{
    struct trace_request request;
    struct trace_reply reply = {0};
    traced_events events = {0};
    if (!move_bytes(fd, RECEIVE, &request, sizeof request))
        return false;
    struct traced_process *process =
        htab_find(processes, &request.id) ?: add_process(processes, &request);
    if (request.kind == REQUEST_CATCH_EXEC)
        reply.error_number = start_tracer(process, true);
    else if (request.kind == REQUEST_AWAIT_EXEC)
        process->is_held = await_tracer(process) == 0 && process->asked_state == TRACER_RUNNING;
    else if (request.kind == REQUEST_START)
        reply.error_number = start(process, request.scope);
    else if (request.kind == REQUEST_TAKE)
        reply.state = take(process, &events);
    else if (request.kind == REQUEST_ASK_TO_STOP)
        ask_to_stop(process, TRACER_DONE);
    else if (request.kind == REQUEST_STOP)
        stop(process);
    else
        htab_remove_elt(processes, &request.id);

    reply.event_count = events.count;
    bool is_sent = move_bytes(fd, SEND, &reply, sizeof reply);
    vector_each (event, &events)
        is_sent = is_sent && move_bytes(fd, SEND, event, sizeof *event) &&
                  move_bytes(fd, SEND, event->stack, event->stack_size);
    free_events(&events);
    return is_sent;
}

static int ask_one_to_stop(void **slot, void *why)
{
    ask_to_stop(*slot, *(enum tracer_state *)why);
    return 1;
}

/* The threads of a process that has not run are where they were. */
static int wake_for_look(void **slot, void *unused)
{
    struct traced_process *process = *slot;
    int64_t cpu_ns = process->has_tracer ? proc_cpu_ns(process->pid) : process->looked_at_cpu_ns;
    if (cpu_ns != process->looked_at_cpu_ns)
        process->has_run = true;
    process->looked_at_cpu_ns = cpu_ns;
    if (process->has_run || process->has_more_to_do) {
        process->is_look_due = true;
        wake(process);
    }
    return 1;
}

static bool is_stopped(pid_t pid)
{
    char state[32] = "";
    return pid && proc_status_field(pid, "State", state, sizeof state) && state[0] == 'T';
}

static void do_nothing(int signal)
{
}

void server_run(int fd, pid_t worker)
{
    enum { LOOKS_PER_CHECK_OF_WORKER = 10 };
    htab_t processes = id_table_new(free_process);
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    for (int64_t next_look_ns = 0, looks = 0;;) {
        int patience_ms = htab_elements(processes) ? LOOK_EVERY_MS : -1;
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, patience_ms) > 0 && !answer(fd, processes))
            break;
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns < next_look_ns)
            continue;
        next_look_ns = now_ns + LOOK_EVERY_MS * NS_PER_MS;
        htab_traverse_noresize(processes, wake_for_look, NULL);
        if (++looks % LOOKS_PER_CHECK_OF_WORKER == 0 && is_stopped(worker))
            htab_traverse_noresize(processes, ask_one_to_stop,
                                   &(enum tracer_state){TRACER_SAW_STOP});
    }
    htab_traverse_noresize(processes, ask_one_to_stop, &(enum tracer_state){TRACER_DONE});
    htab_delete(processes);
    close(fd);
}
