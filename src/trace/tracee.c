#include "trace/tracee.h"

#include "common/macros.h"
#include "util/proc.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { SYSCALL_STOP = SIGTRAP | 0x80, MEMORY_DEVICES = 1 };

bool tracee_get(pid_t tid, struct user_regs_struct *registers)
{
    struct iovec buffer = {registers, sizeof *registers};
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &buffer) == 0 &&
           buffer.iov_len == sizeof *registers;
}

bool tracee_set(pid_t tid, const struct user_regs_struct *registers)
{
    return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
                  &(struct iovec){(void *)registers, sizeof *registers}) == 0;
}

static bool write_words(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(long))
        if (ptrace(PTRACE_POKEDATA, tid, address + at, *(const long *)((const char *)bytes + at)) <
            0)
            return false;
    return true;
}

static void note_vdso(void *start, const struct mapping *mapping)
{
    if (strcmp(mapping->path, "[vdso]") == 0)
        *(uint64_t *)start = mapping->start;
}

uint64_t tracee_find_call_site(pid_t pid)
{
    uint8_t code[8192];
    uint64_t start = 0;
    proc_each_mapping(pid, note_vdso, &start);
    size_t size = start ? proc_read_memory(proc_live_thread(pid), start, code, sizeof code) : 0;
    const uint8_t *found = size > EI_CLASS && code[EI_CLASS] == ELFCLASS64
                               ? memmem(code, size, SYSCALL_CODE, sizeof SYSCALL_CODE - 1)
                               : NULL;
    return found ? start + (found - code) : 0;
}

/* Returns the stop's status, or -1. The end of a main thread is not reported while other threads
 * wait for us to hear of theirs, so for that one we look. */
static int await_stop(pid_t pid, pid_t tid)
{
    for (int looks = 0;; looks++) {
        siginfo_t info = {0};
        int flags = WEXITED | WNOWAIT | __WALL | (tid == pid ? WNOHANG : 0);
        if (waitid(P_PID, tid, &info, flags) < 0 && errno != EINTR)
            return -1;
        if (info.si_pid)
            return info.si_code == CLD_TRAPPED ? info.si_status : -1;
        if (looks < 20)
            sched_yield();
        else if (usleep(20), !proc_task_status(pid, tid).is_live)
            return -1;
    }
}

/* Returns false if it met a signal of our making, or its end. */
static bool run_to_syscall_stop(pid_t pid, pid_t tid)
{
    for (long signal = 0;;) {
        int status = ptrace(PTRACE_SYSCALL, tid, 0, signal) < 0 ? -1 : await_stop(pid, tid);
        if (status != SIGSTOP && status >> 8 != PTRACE_EVENT_STOP)
            return status == SYSCALL_STOP;
        signal = status == SIGSTOP ? SIGSTOP : 0; /* the last stop of the errand tells of it */
    }
}

bool errand_begin(struct errand *errand, pid_t pid, pid_t tid, uint64_t call_site)
{
    *errand = (struct errand){.pid = pid, .tid = tid, .call_site = call_site};
    if (!tracee_get(tid, &errand->registers) ||
        ptrace(PTRACE_GETSIGMASK, tid, sizeof errand->mask, &errand->mask) < 0)
        return false;
    errand->scratch = (traced_sp(&errand->registers) - SCRATCH_BYTES + 7) & ~UINT64_C(7);
    if (proc_read_memory(tid, errand->scratch, errand->saved_scratch, SCRATCH_BYTES - 8) !=
        SCRATCH_BYTES - 8)
        return false;
    /* The kernel would see it leave a restartable sequence, and not abort that on its return. */
    struct {
        uint64_t address, rest[2];
    } rseq = {0};
    if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tid, sizeof rseq, &rseq) > 0 && rseq.address) {
        errand->rseq_address = rseq.address + sizeof(uint64_t);
        proc_read_memory(tid, errand->rseq_address, &errand->rseq_section, sizeof(uint64_t));
    }
    return ptrace(PTRACE_SETSIGMASK, tid, sizeof(uint64_t), &(uint64_t){~UINT64_C(0)}) == 0;
}

long errand_call(struct errand *errand, long number, const uint64_t arguments[6], void *bytes,
                 size_t size)
{
    struct user_regs_struct registers = errand->registers;
    traced_set_syscall(&registers, errand->call_site, number, arguments);
    errand->has_failed =
        errand->has_failed || !write_words(errand->tid, errand->scratch, bytes, size) ||
        !tracee_set(errand->tid, &registers) || !run_to_syscall_stop(errand->pid, errand->tid) ||
        !run_to_syscall_stop(errand->pid, errand->tid) || !tracee_get(errand->tid, &registers);
    if (errand->has_failed)
        return -ESRCH;
    if (size)
        proc_read_memory(errand->tid, errand->scratch, bytes, size);
    return (long)traced_result(&registers);
}

int errand_end(struct errand *errand)
{
    pid_t tid = errand->tid;
    tracee_set(tid, &errand->registers);
    write_words(tid, errand->scratch, errand->saved_scratch, SCRATCH_BYTES - 8);
    if (errand->rseq_section)
        write_words(tid, errand->rseq_address, &errand->rseq_section, sizeof(uint64_t));
    ptrace(PTRACE_SETSIGMASK, tid, sizeof errand->mask, &errand->mask);
    /* Only on its way out of such a stop does the kernel restart a call that was interrupted. */
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    return ptrace(PTRACE_CONT, tid, 0, 0) < 0 ? -1 : await_stop(errand->pid, tid);
}

/* Most reads come back short by nature. Those of /dev/zero and its like do only for a signal. */
static bool reads_memory_device(pid_t tid, uint64_t fd)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)fd);
    return stat(path, &status) == 0 && S_ISCHR(status.st_mode) &&
           major(status.st_rdev) == MEMORY_DEVICES;
}

void tracee_undo_wakeup(pid_t tid, struct rest_of_call *rest)
{
    struct user_regs_struct registers;
    uint64_t arguments[6];
    if (!tracee_get(tid, &registers))
        return;
    if (traced_undo_interruption(&registers)) {
        tracee_set(tid, &registers);
        return;
    }
    long number = traced_syscall(&registers, arguments), done = (long)traced_result(&registers);
    uint64_t *buffer = &arguments[number != SYS_getrandom], *size = buffer + 1;
    bool is_transfer = number == SYS_write || number == SYS_sendto || number == SYS_getrandom ||
                       number == SYS_read;
    if (!is_transfer || done <= 0 || (uint64_t)done >= *size ||
        (number == SYS_read && !reads_memory_device(tid, arguments[0])))
        return;
    *rest = (struct rest_of_call){true, false, registers};
    *buffer += done;
    *size -= done;
    traced_set_syscall(&registers, traced_pc(&registers) - (sizeof SYSCALL_CODE - 1), number,
                       arguments);
    tracee_set(tid, &registers);
}

void tracee_drop_rest(pid_t tid, struct rest_of_call *rest)
{
    tracee_set(tid, &rest->registers);
    rest->is_running = false;
}

void tracee_follow_rest(pid_t tid, struct rest_of_call *rest)
{
    struct user_regs_struct registers;
    if (rest->has_entered && tracee_get(tid, &registers)) {
        traced_add_to_result(&rest->registers, MAX((long)traced_result(&registers), 0));
        tracee_drop_rest(tid, rest);
    }
    rest->has_entered = true;
}

void tracee_end_rest(pid_t pid, pid_t tid, struct rest_of_call *rest)
{
    for (int status = 0; rest->is_running && status >= 0;) {
        ptrace(PTRACE_INTERRUPT, tid, 0, 0);
        if ((status = await_stop(pid, tid)) != SYSCALL_STOP) {
            tracee_drop_rest(tid, rest);
            return;
        }
        tracee_follow_rest(tid, rest);
        if (rest->is_running)
            ptrace(PTRACE_SYSCALL, tid, 0, 0);
    }
}

enum stop_harm tracee_stop_harm(pid_t pid, pid_t tid)
{
    switch (proc_thread_syscall(pid, tid)) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_flock:
        return HARM_NONE;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_rt_sigtimedwait:
    case SYS_accept:
    case SYS_accept4:
    case SYS_read:
        return HARM_TIMEOUT;
    case THREAD_RUNS:
        return HARM_UNLIKELY;
    default:
        return HARM_LIKELY;
    }
}

static bool grants_rights(pid_t pid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return geteuid() != 0 && !proc_status_number(pid, "NoNewPrivs", 0, 0) &&
           stat(path, &status) == 0 &&
           (status.st_mode & (S_ISUID | S_ISGID) ||
            getxattr(path, "security.capability", NULL, 0) > 0);
}

void tracee_restore_rights(pid_t pid)
{
    struct user_regs_struct registers;
    uint64_t count, call_site = grants_rights(pid) ? tracee_find_call_site(pid) : 0;
    if (!call_site || !run_to_syscall_stop(pid, pid) || !tracee_get(pid, &registers))
        return;
    /* A new program's stack holds the count of its arguments, those, and its environment. */
    uint64_t sp = traced_sp(&registers), path = proc_auxiliary_value(pid, AT_EXECFN);
    if (!path || proc_read_memory(pid, sp, &count, sizeof count) != sizeof count)
        return;
    traced_set_syscall(&registers, call_site, SYS_execve,
                       (uint64_t[6]){path, sp + sizeof sp, sp + (count + 2) * sizeof sp});
    tracee_set(pid, &registers);
}
