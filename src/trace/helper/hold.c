#include "trace/helper/hold.h"

#include "ptrace/exec_rights.h"
#include "trace/helper/threads.h"

#include <errno.h>
#include <sys/ptrace.h>

/* A call makes two stops. A static C library takes about ten calls to reach main. */
enum { FIRST_CALL_STOPS = 2 * 64 };

/* In the stop of an exec the call has yet to return, and its result would overwrite a register that
 * the tracer has set. So the thread is moved on to a stop on its way out of the kernel. */
static bool stop_after_exec(const struct tracee *tracee)
{
    if (tracee_await_stop(tracee) >> 8 != PTRACE_EVENT_EXEC || exec_restore_rights(tracee->pid))
        return false;
    ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
    return tracee_run(tracee, PTRACE_CONT, 0) >> 8 == PTRACE_EVENT_STOP;
}

int hold_at_exec(struct traced_process *process)
{
    struct tracee tracee = {.pid = process->pid, .tid = process->pid};
    if (!tracee_seize(&tracee, THREAD_TRACE_OPTIONS))
        return EPERM;
    sem_post(&process->has_seized);
    if (!stop_after_exec(&tracee))
        return ESRCH;
    sem_post(&process->has_seized);
    while (sem_wait(&process->may_go_on) < 0)
        if (process->asked_state != TRACER_RUNNING)
            return ECANCELED;
    process->main_thread = tracee_describe(process->pid);
    process->has_own_pids = proc_own_pid(process->pid) != process->pid;
    if (!process->main_thread.vdso_end)
        return ENOEXEC;
    threads_add(process, process->pid);
    process->call_stops_left = FIRST_CALL_STOPS;
    return 0;
}
