#include "host/session/session.h"

#include "common/macros.h"
#include "common/output_path.h"
#include "host/hooks/hooks.h"
#include "host/joining/environment.h"
#include "host/joining/join.h"
#include "host/joining/spawn_worker.h"
#include "host/process/caller_memory.h"
#include "host/process/loader.h"
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/process/symbols.h"
#include "host/sampling/threads.h"
#include "host/session/connection.h"
#include "host/session/filter_check.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/worker_wait.h"
#include "wire/host_calls.h"
#include "wire/ptrace_helper.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

enum { OPTIONS_MAX_BYTES = 16384 };

static struct {
    pthread_mutex_t lock;
    /* From the environment: it outlives any start and stop, which only mark a part of it. */
    bool inherited;
    bool started; /* by session_start */
    /* If that was inside an inherited recording: */
    int64_t started_at_ns;
    bool was_paused;
    _Atomic bool is_writing_part; /* in a pause that is ours, and that no child may inherit */
    char outputs[TEXT_LIST_MAX][PATH_MAX];
    struct options options;
    char options_text[OPTIONS_MAX_BYTES];
} session LARGE_VARIABLE = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int parse_options(const char *text, struct error *error)
{
    if (strlen(text) >= sizeof session.options_text)
        return fail(error, "the options are longer than %d bytes", OPTIONS_MAX_BYTES);
    strcpy(session.options_text, text);
    return options_from_string(&session.options, session.options_text, error);
}

static int check_outputs(struct error *error)
{
    const struct text_list *paths = &session.options.output.paths;
    for (int i = 0; i < paths->count; i++)
        if (output_path_check(paths->items[i], error) < 0)
            return -1;
    bool uses_default = options_use_default_output(&session.options);
    return uses_default ? output_path_check(DEFAULT_AGENT_OUTPUT, error) : 0;
}

static void after_fork(void)
{
    session_follow_fork(true);
}

/* Takes what the key knows of seccomp filters. Returns false if the thread has others too. */
static bool knows_all_filters(struct own_status status)
{
    kernel_access.forbidden_calls |= session_key.forbidden_calls;
    kernel_access.filter_count = MAX(kernel_access.filter_count, session_key.filter_count);
    kernel_access.has_unknown_filter = seccomp_filter_count(status) > kernel_access.filter_count;
    return !kernel_access.has_unknown_filter;
}

static int connect_session(bool midway, struct error *error)
{
    static bool follows_forks;
    errno = -connection_open(&session.options.sampling, midway);
    if (errno)
        return fail(error, "cannot start sampling: %m");
    if (!follows_forks)
        follows_forks = pthread_atfork(connection_announce_fork, NULL, after_fork) == 0;
    return 0;
}

static int start_with_new_worker(const char *text, bool midway, struct error *error)
{
    session_key = (struct session_key){.waiting_pid = getpid()};
    if (!kernel_allows(SYS_clone, (const long[6]){0}))
        return fail(error, "a seccomp filter forbids starting the worker process");
    if (check_outputs(error) < 0 || spawn_worker(text, &session_key, error) < 0)
        return -1;
    return connect_session(midway, error);
}

/* A race detector would report our lock-free code as races of the program. */
static bool is_under_race_detector(void)
{
    return environment_preloads("vgpreload_helgrind") || environment_preloads("vgpreload_drd");
}

/* Without perf events, the worker's helper traces a program that is slow to load. It lets go when
 * the hello comes. A debugger that is the recorded command is the worker's child too. */
static bool is_debugged(struct own_status status)
{
    static const char first_line[] = "Name:\t" PTRACE_HELPER "\n";
    if (!is_traced_from_within(status))
        return false;
    char path[48], text[STATUS_BYTES];
    snprintf(path, sizeof path, "/proc/%ld/status", status.tracer_pid);
    const char *parent = status_field(path, "PPid", text);
    return !parent || strtol(parent, NULL, 10) != session_key.worker_pid ||
           strncmp(text, first_line, strlen(first_line)) != 0;
}

/* The program's own code must not meet that tracer: PTRACE_TRACEME would fail, for one. */
static void await_release(struct own_status status)
{
    enum { MOST_MS = 1500 };
    struct timespec step = {0, NS_PER_MS};
    for (int ms = 0; ms < MOST_MS && is_traced_from_within(status); ms++) {
        kernel_call(SYS_nanosleep, &step);
        status = own_status_read();
    }
}

static void start_from_environment(void)
{
    const char *text = environment_get(OPTIONS_VARIABLE);
    text = text ? text : "";
    caller_memory_is_trusted = environment_preloads("vgpreload");
    /* A program that only links the library, or a second copy of it, waits for wick_start. */
    if (!environment_preloads(basename(library_path())) || !is_interposed() ||
        getauxval(AT_SECURE) || strstr(text, ",session=off") || is_under_race_detector())
        return;

    environment_anchor_preload();
    struct error error;
    int result = parse_options(text, &error);
    if (result == 0 && session.options.session) {
        /* Silent: the recording may simply be over, and the summary names who is missing. */
        struct own_status status = own_status_read();
        session.inherited = session_key_parse(&session_key, session.options.session) &&
                            knows_all_filters(status) && !loader_program_stands_alone() &&
                            !is_debugged(status) && connect_session(false, &error) == 0;
        if (session.inherited)
            await_release(status);
        return;
    }
    session.inherited = result == 0 && start_with_new_worker(text, false, &error) == 0;
    environment_add_key(session.inherited ? &session_key : NULL);
    if (!session.inherited)
        dprintf(STDERR_FILENO, "wick: not profiling: %s\n", error.message);
}

void session_start_from_environment(void)
{
    static _Atomic bool done;
    if (done || !environ || atomic_exchange(&done, true))
        return;
    int saved_errno = errno;
    next_resolve_all();
    start_from_environment();
    atexit(session_report_exit); /* ahead of the loader's own handler, so it runs last */
    /* Only glibc has this. musl has room for 32 such handlers, which are all the program's. */
    int (*add_quick_handler)(void (*)(void), void *module) = symbol_find("__cxa_at_quick_exit");
    if (add_quick_handler)
        add_quick_handler(session_report_exit, NULL);
    errno = saved_errno;
}

bool session_is_running(void)
{
    if (!channel_enter())
        return false;
    channel_leave();
    return true;
}

static bool children_start_paused(void)
{
    return session.is_writing_part ? session.was_paused : channel.paused;
}

static void set_paused(bool paused)
{
    if (atomic_exchange(&channel.paused, paused) != paused)
        connection_send_clocks(CLOCKS_PAUSE_OR_RESUME);
    session_key.parent_state = children_start_paused() ? PARENT_PAUSED : PARENT_RESUMED;
}

static int join_attacher(struct error *error)
{
    connection_close();
    if (!session_key_parse(&session_key, session.options.session))
        return fail(error, "the session's key is not valid");
    if (!knows_all_filters(own_status_read()))
        return fail(error, "it has a seccomp filter of its own, which might kill it for a system "
                           "call of wick's");
    return connect_session(true, error);
}

static int start_locked(const char *text, struct error *error)
{
    /* One that its duration ended, or whose worker was killed, is in nobody's way. */
    bool running = session_is_running() && (session.inherited || worker_wake());
    if (running && (session.started || strstr(text, ",session=")))
        return fail(error, "a recording is already running");
    if (parse_options(text, error) < 0)
        return -1;
    session.inherited = session.inherited && running;
    session.started_at_ns = 0;
    if (session.inherited) {
        const struct text_list *paths = &session.options.output.paths;
        if (paths->count && check_outputs(error) < 0)
            return -1;
        for (int i = 0; i < paths->count; i++)
            output_path_resolve(paths->items[i], getpid(), session.outputs[i], error);
        session.started_at_ns = monotonic_ns();
        session.was_paused = channel.paused;
        set_paused(session.options.sampling.paused);
    } else if (session.options.session) {
        if (join_attacher(error) < 0)
            return -1;
    } else {
        connection_close();
        if (start_with_new_worker(text, true, error) < 0)
            return -1;
    }
    session.started = true;
    return 0;
}

static int request_write(const char *path, uint16_t flags, int64_t since_ns, struct error *error)
{
    const struct ring_control *control = channel.ring.control;
    struct write_record record = {{.type = RECORD_WRITE, .flags = flags}, since_ns};
    bool is_answered = worker_ask(&record.header, sizeof record, strcpy(request_path, path));
    request_path[0] = '\0';
    if (!is_answered)
        return fail(error, "the worker process does not answer");
    return control->answer[0] ? fail(error, "%.*s", (int)sizeof control->answer, control->answer)
                              : 0;
}

static int write_to(const char *resolved, struct error *error)
{
    const struct output_options *output = &session.options.output;
    uint16_t flags = (output->threads ? WRITE_THREADS : 0) | (output->lines ? WRITE_LINES : 0) |
                     (output->source ? WRITE_SOURCE : 0);
    if (channel.guest)
        return fail(error, "this forked process shares its parent's recording");
    return request_write(resolved, flags, session.started_at_ns, error);
}

/* At a stop, and at the first process's exit, returns once the outputs are complete. */
static int finish(uint16_t flags, struct error *error)
{
    hooks_exit();
    threads_report_own_end();
    connection_send_clocks(CLOCKS_EXIT);
    bool is_awaited =
        flags & WRITE_LAST ? session_key.waiting_pid != 0 : session_key.waiting_pid == channel.pid;
    bool waits = is_awaited && !channel.guest && session_is_running();
    if (flags & WRITE_LAST)
        connection_close();
    channel.open = false;
    if (!waits || request_write("", flags, 0, error) == 0)
        return 0;
    /* A child's request goes unanswered if its parent has just ended the recording. */
    const struct ring_control *control = channel.ring.control;
    return session_key.waiting_pid != channel.pid && control->stopped && !control->answer[0] ? 0
                                                                                             : -1;
}

static int stop_locked(struct error *error)
{
    if (!session.started)
        return fail(error, "no recording was started");
    session.started = false;
    if (!session.inherited)
        return finish(WRITE_LAST, error);

    session.is_writing_part = true;
    set_paused(true);
    int result = 0;
    for (int i = 0; i < session.options.output.paths.count && result == 0; i++)
        result = write_to(session.outputs[i], error);
    set_paused(session.was_paused);
    session.is_writing_part = false;
    return result;
}

static int require_running(struct error *error)
{
    return session_is_running() ? 0 : fail(error, "no recording is running");
}

/* Evaluates an expression under the lock, with no cancellation inside. */
#define LOCKED(expression)                                             \
    ({                                                                 \
        int cancel_state;                                              \
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state); \
        pthread_mutex_lock(&session.lock);                             \
        int locked_result = (expression);                              \
        pthread_mutex_unlock(&session.lock);                           \
        pthread_setcancelstate(cancel_state, NULL);                    \
        locked_result;                                                 \
    })

int session_start(const char *options, struct error *error)
{
    session_start_from_environment();
    return LOCKED(start_locked(options, error));
}

int session_stop(struct error *error)
{
    return LOCKED(stop_locked(error));
}

int session_set_paused(bool paused, struct error *error)
{
    return LOCKED(require_running(error) < 0 ? -1 : (set_paused(paused), 0));
}

int session_write(const char *path, struct error *error)
{
    char resolved[PATH_MAX];
    if (output_path_resolve(path, getpid(), resolved, error) < 0)
        return -1;
    return LOCKED(require_running(error) < 0 ? -1 : write_to(resolved, error));
}

void session_follow_fork(bool may_open_files)
{
    int saved_errno = errno;
    session.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    channel.paused = children_start_paused();
    session.is_writing_part = false;
    if (!connection_follow_fork(may_open_files))
        session_leave();
    errno = saved_errno;
}

void session_report_exec(pid_t pid, const char *path)
{
    if (!channel_enter())
        return;
    if (!pid && !in_borrowed_memory()) {
        /* Exec removes perf events, but not one that the worker adds just after it. */
        if (!channel.guest)
            channel.ring.control->refuses_perf += path ? 1 : -1;
        if (path)
            threads_report_own_end();
        connection_send_clocks(path ? CLOCKS_EXEC : CLOCKS_EXEC_FAILED);
    }
    const char *slash = path ? strrchr(path, '/') : NULL;
    struct record record = {.type = RECORD_EXEC,
                            .flags = (path ? 0 : EXEC_FAILED) |
                                     (children_start_paused() ? EXEC_IN_PAUSE : 0) |
                                     (channel.guest ? EXEC_BY_GUEST : 0),
                            .id = pid ? pid : kernel_call(SYS_getpid)};
    channel_send(&record, sizeof record, slash ? slash + 1 : path ? path : "");
    if (channel.ring.control->long_wait_ms) /* the new program may need sampling from outside */
        worker_wake();
    channel_leave();
}

void session_report_exit(void)
{
    static _Atomic pid_t reported_by;
    if (!channel.open || in_borrowed_memory() ||
        atomic_exchange(&reported_by, channel.pid) == (pid_t)channel.pid)
        return;
    check_for_unknown_filter();
    struct error error;
    /* A worker that was killed is no news to whoever killed it, and not the host's concern. */
    if (finish(0, &error) < 0 && channel.ring.control->answer[0]) {
        kernel_call(SYS_write, STDERR_FILENO, "wick: ", 6);
        kernel_call(SYS_write, STDERR_FILENO, error.message, strlen(error.message));
        kernel_call(SYS_write, STDERR_FILENO, "\n", 1);
    }
}

void session_leave(void)
{
    int saved_errno = errno;
    if (!in_borrowed_memory()) {
        ticks_refuse_perf();
        session_report_exec(0, program_name());
        ticks_stop();
    }
    errno = saved_errno;
}

void session_dismiss(pid_t tid)
{
    if (in_borrowed_memory() || channel.guest)
        return;
    pthread_mutex_lock(&session.lock);
    if (channel_enter()) {
        struct trace_record record = {{.type = RECORD_TRACE}, tid};
        channel.ring.control->last_tracee = tid;
        worker_ask(&record.header, sizeof record, NULL);
        channel_leave();
    }
    pthread_mutex_unlock(&session.lock);
}

void session_abandon(void)
{
    session_leave();
    connection_close();
    signals_surrender();
}
