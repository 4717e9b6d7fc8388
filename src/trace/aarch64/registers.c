/* By the time of a stop, the kernel has rewound a call that it will restart. Of any other, the
 * result has replaced the first argument, and no request tells what that was. */
#include "trace/tracee.h"

#include "util/proc.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

/* As in /proc/TID/syscall. Each tracer is a thread, and stops one of its tracees at a time. */
enum { NUMBER, FIRST_ARGUMENT, SP = FIRST_ARGUMENT + 6, PC, FIELD_COUNT };
static __thread uint64_t noted_call[FIELD_COUNT];

static bool transfer(int request, pid_t tid, const struct user_regs_struct *registers)
{
    struct iovec place = {(void *)registers, sizeof *registers};
    return ptrace(request, tid, NT_PRSTATUS, &place) == 0 && place.iov_len == sizeof *registers;
}

bool tracee_get(pid_t tid, struct user_regs_struct *registers)
{
    return transfer(PTRACE_GETREGSET, tid, registers);
}

bool tracee_set(pid_t tid, const struct user_regs_struct *registers)
{
    return transfer(PTRACE_SETREGSET, tid, registers);
}

long tracee_call(pid_t tid, struct user_regs_struct registers, uint64_t arguments[6])
{
    uint32_t code = 0;
    proc_read_memory(tid, registers.pc - sizeof code, &code, sizeof code);
    memset(arguments, 0, 6 * sizeof *arguments);
    return code == SYSCALL_CODE ? OTHER_CALL : -1;
}

bool tracee_interrupt(pid_t tid)
{
    char text[256] = "", *next = text;
    FILE *file = proc_open_stream(tid, "syscall");
    if (!file || !fgets(text, sizeof text, file))
        text[0] = '\0';
    if (file)
        fclose(file);
    for (int i = 0; i < FIELD_COUNT; i++)
        noted_call[i] = strtoull(next, &next, 0);
    return ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0;
}

void tracee_undo_interruption(pid_t tid, struct user_regs_struct *registers)
{
    if ((long)registers->regs[0] == -EINTR && registers->pc == noted_call[PC] &&
        registers->sp == noted_call[SP] &&
        registers->regs[CALL_NUMBER_REGISTER] == noted_call[NUMBER]) {
        registers->regs[0] = noted_call[FIRST_ARGUMENT];
        registers->pc -= SYSCALL_CODE_BYTES;
        noted_call[PC] = 0;
    }
}

/* Signals that arrive from elsewhere in an ordinary run. Go's runtime catches them all. */
bool tracee_is_safe(pid_t pid)
{
    char caught[32] = "";
    uint64_t usual = 1U << (SIGCHLD - 1) | 1U << (SIGURG - 1) | 1U << (SIGWINCH - 1);
    proc_status_field(pid, "SigCgt", caught, sizeof caught);
    return (strtoull(caught, NULL, 16) & usual) == usual;
}
