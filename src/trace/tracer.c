#include "trace/tracer.h"

#include "trace/stops.h"
#include "trace/timers.h"
#include "util/proc.h"
#include "wire/host_calls.h"

#include <sys/utsname.h>
#include <unistd.h>

#define WAKE_SIGNAL SIGURG

enum { THREAD_STACK_BYTES = 256 << 10 };

int tracer_check(struct error *error)
{
    struct utsname system;
    if (uname(&system) < 0 || strverscmp(system.release, "5.9") < 0)
        return fail(error, "before Linux 5.9, a CPU timer's signal can end a system call early");
    if (seccomp_is_active() && !call_is_survivable((struct host_call){SYS_ptrace, -1}))
        return fail(error, "a seccomp filter forbids ptrace; in Docker, use --cap-add SYS_PTRACE");
    return 0;
}

struct tracer *tracer_new(pid_t pid, int64_t interval_ns)
{
    struct tracer *tracer = xmalloc(sizeof *tracer);
    *tracer = (struct tracer){.pid = pid,
                              .interval_ns = interval_ns,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .threads = id_table_new(free)};
    sem_init(&tracer->has_seized, 0, 0);
    return tracer;
}

static void wake(int signal)
{
}

static int start_thread(struct tracer *tracer)
{
    pthread_attr_t attributes;
    sigset_t mask, own_mask;
    sigfillset(&mask);
    sigdelset(&mask, WAKE_SIGNAL);
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = wake}, NULL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &mask, &own_mask);
    int result = pthread_create(&tracer->thread, &attributes, stops_serve, tracer);
    pthread_sigmask(SIG_SETMASK, &own_mask, NULL);
    pthread_attr_destroy(&attributes);
    return result;
}

static int explain(const struct tracer *tracer, int error_number, struct error *error)
{
    long other = proc_status_number(tracer->pid, "TracerPid", 0, 0);
    if (error_number == ESRCH ||
        !proc_task_status(tracer->pid, proc_live_thread(tracer->pid)).is_live)
        return fail(error, "%s", "");
    if (error_number == ENOEXEC)
        return fail(error, "it has no vDSO, or cannot be read");
    return other
               ? fail(error, "process %ld is tracing it", other)
               : fail(error, "ptrace is refused, which takes the same user and "
                             "kernel.yama.ptrace_scope=0, or CAP_SYS_PTRACE (in Docker, --cap-add "
                             "SYS_PTRACE)");
}

int tracer_start(struct tracer *tracer, enum trace_scope scope, struct error *error)
{
    tracer_stop(tracer);
    if (!timers_are_allowed(tracer->pid))
        return fail(error, "it has a seccomp filter of its own, which may forbid timers");
    tracer->scope = scope;
    tracer->should_stop = false;
    tracer->state = TRACER_RUNNING;
    if ((errno = start_thread(tracer)))
        return fail(error, "cannot start a thread to trace it: %m");
    tracer->has_thread = true;
    while (sem_wait(&tracer->has_seized) < 0)
        continue;
    if (!tracer->seize_error)
        return 0;
    tracer_stop(tracer);
    return explain(tracer, tracer->seize_error, error);
}

enum tracer_state tracer_take(struct tracer *tracer, traced_events *events)
{
    pthread_mutex_lock(&tracer->lock);
    traced_events taken = tracer->events;
    enum tracer_state state = tracer->state;
    tracer->events = *events;
    tracer->queued_bytes = 0;
    pthread_mutex_unlock(&tracer->lock);
    *events = taken;
    return state;
}

void tracer_ask_to_stop(struct tracer *tracer)
{
    tracer->should_stop = true;
    if (tracer->has_thread)
        pthread_kill(tracer->thread, WAKE_SIGNAL);
}

void tracer_stop(struct tracer *tracer)
{
    /* Again and again, since the signal may come just before the thread begins to wait. */
    for (; tracer->has_thread; usleep(100)) {
        tracer_ask_to_stop(tracer);
        if (pthread_tryjoin_np(tracer->thread, NULL) == 0)
            break;
    }
    tracer->has_thread = false;
}

void tracer_free(struct tracer *tracer)
{
    tracer_stop(tracer);
    vector_each (event, &tracer->events)
        free(event->stack);
    vector_free(&tracer->events);
    vector_free(&tracer->unarmed);
    vector_free(&tracer->spent_timers);
    htab_delete(tracer->threads);
    free(tracer);
}
