/* By the time of a stop, the kernel has rewound a call that it will restart, and has forgotten
 * that the thread was in any other. */
#include "trace/tracee.h"

#include "util/proc.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

static bool transfer(int request, pid_t tid, long set, const void *bytes, size_t size)
{
    struct iovec place = {(void *)bytes, size};
    return ptrace(request, tid, set, &place) == 0 && place.iov_len == size;
}

bool tracee_get(pid_t tid, struct user_regs_struct *registers)
{
    return transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, registers, sizeof *registers);
}

bool tracee_set(pid_t tid, const struct user_regs_struct *registers)
{
    return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, registers, sizeof *registers);
}

/* A signal's frame starts with a copy of these two. After a handler, the kernel's copy of the first
 * argument is that of sigreturn. */
static bool may_have_left_handler(pid_t tid, const struct user_regs_struct *registers)
{
    uint64_t record[2] = {0};
    proc_read_memory(tid, registers->sp - sizeof record, record, sizeof record);
    return record[0] == registers->regs[REGISTER_FP] && record[1] == registers->regs[REGISTER_RA];
}

/* The result has replaced it, and /proc tells it only while the thread counts as in a call. */
static bool find_first_argument(pid_t tid, int number, uint64_t *argument)
{
    int before;
    char path[32], text[256] = "", *end;
    snprintf(path, sizeof path, "/proc/%d/syscall", tid);
    if (!transfer(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &before, sizeof before) ||
        !transfer(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof number))
        return false;
    FILE *file = fopen(path, "re");
    bool is_read = file && fgets(text, sizeof text, file);
    if (file)
        fclose(file);
    transfer(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &before, sizeof before);
    bool is_known = strtol(text, &end, 10) == number && end != text && is_read;
    *argument = strtoull(end, NULL, 16);
    return is_known;
}

long tracee_call(pid_t tid, struct user_regs_struct registers, uint64_t arguments[6])
{
    uint32_t code = 0;
    proc_read_memory(tid, registers.pc - sizeof code, &code, sizeof code);
    for (int i = 0; i < 6; i++)
        arguments[i] = registers.regs[i];
    int number = (int)registers.regs[CALL_NUMBER_REGISTER];
    return code == SYSCALL_CODE && !may_have_left_handler(tid, &registers) &&
                   find_first_argument(tid, number, &arguments[0])
               ? number
               : -1;
}

void tracee_undo_interruption(pid_t tid, struct user_regs_struct *registers)
{
    uint64_t arguments[6];
    long number = (long)registers->regs[0] == -EINTR ? tracee_call(tid, *registers, arguments) : -1;
    if (number >= 0 && number != SYS_close) {
        registers->regs[0] = arguments[0];
        registers->pc -= SYSCALL_CODE_BYTES;
    }
}
