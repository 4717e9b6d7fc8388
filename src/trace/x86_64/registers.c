#include "trace/tracee.h"

#include <sys/ptrace.h>

/* Unlike PTRACE_GETREGSET, this gives one layout for 32-bit and 64-bit threads. */
bool tracee_get(pid_t tid, struct user_regs_struct *registers)
{
    return ptrace(PTRACE_GETREGS, tid, 0, registers) == 0;
}

bool tracee_set(pid_t tid, const struct user_regs_struct *registers)
{
    return ptrace(PTRACE_SETREGS, tid, 0, registers) == 0;
}

long tracee_call(pid_t tid, struct user_regs_struct registers, uint64_t arguments[6])
{
    for (int i = 0; i < 6; i++)
        arguments[i] = *traced_argument(&registers, i);
    return call_number_from(traced_is_32_bit(&registers), (long)registers.orig_rax);
}

bool tracee_interrupt(pid_t tid)
{
    return ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0;
}

void tracee_undo_interruption(pid_t tid, struct user_regs_struct *registers)
{
    traced_undo_interruption(registers);
}

bool tracee_is_safe(pid_t pid)
{
    return true;
}
