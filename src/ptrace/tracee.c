#include "ptrace/tracee.h"

#include "common/macros.h"
#include "util/proc.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static void note_vdso(void *end, const struct mapping *mapping)
{
    if (strcmp(mapping->path, "[vdso]") == 0)
        *(uint64_t *)end = mapping->end;
}

struct tracee tracee_describe(pid_t pid)
{
    pid_t live = proc_live_thread(pid);
    struct tracee tracee = {pid, pid, .is_32_bit = proc_is_32_bit(live)};
    proc_each_mapping(live, note_vdso, &tracee.vdso_end);
    return tracee;
}

bool tracee_seize(const struct tracee *tracee, long options)
{
    return ptrace(PTRACE_SEIZE, tracee->tid, 0, options | PTRACE_O_TRACESYSGOOD) == 0;
}

bool tracee_explain_refusal(const struct tracee *tracee, int error_number, struct error *error)
{
    long other = proc_status_number(tracee->tid, "TracerPid", 0, 0);
    bool has_ended = error_number == ESRCH || !proc_task_status(tracee->pid, tracee->tid).is_live;
    if (has_ended)
        fail(error, "it is ending");
    else if (other)
        fail(error, "process %ld is tracing it", other);
    else if (geteuid() && proc_status_number(tracee->tid, "Uid", 0, -1) == geteuid() &&
             !proc_auxiliary_value(tracee->tid, AT_PAGESZ))
        fail(error, "only root may trace it, since it is setuid or has made itself not dumpable");
    else
        fail(error, "ptrace is refused, which takes the same user and kernel.yama.ptrace_scope=0, "
                    "or CAP_SYS_PTRACE (in Docker, --cap-add SYS_PTRACE)");
    return !has_ended;
}

/* The stop is left unclaimed, so that its signal is still delivered if this thread ends. The end
 * of a main thread is not reported before that of the others, so for that one this polls. */
int tracee_await_stop(const struct tracee *tracee)
{
    enum { QUICK_LOOKS = 20, LONGEST_PAUSE_US = 5000 };
    for (int looks = 0;; looks++) {
        siginfo_t info = {0};
        int flags = WEXITED | WNOWAIT | __WALL | (tracee->tid == tracee->pid ? WNOHANG : 0);
        if (waitid(P_PID, tracee->tid, &info, flags) < 0 && errno != EINTR)
            return TRACEE_GONE;
        if (info.si_pid)
            return info.si_code == CLD_TRAPPED ? info.si_status : TRACEE_GONE;
        if (looks >= QUICK_LOOKS && !proc_task_status(tracee->pid, tracee->tid).is_live)
            return TRACEE_GONE;
        usleep(MIN(looks, LONGEST_PAUSE_US));
    }
}

int tracee_run(const struct tracee *tracee, int request, int signal)
{
    return ptrace(request, tracee->tid, 0, (long)signal) < 0 ? TRACEE_GONE
                                                             : tracee_await_stop(tracee);
}

bool status_stops_job(int status)
{
    int signal = status & 0xff;
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

bool tracee_write(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(long)) {
        long word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        if (ptrace(PTRACE_POKEDATA, tracee->tid, address + at, word) < 0)
            return false;
    }
    return true;
}

uint64_t tracee_word(const struct tracee *tracee, uint64_t address, size_t index)
{
    uint64_t word = 0;
    size_t size = tracee->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    proc_read_memory(tracee->tid, address + index * size, &word, size);
    return word;
}

struct signal_sets thread_signals(pid_t tid)
{
    enum { OWN, SHARED, BLOCKED, IGNORED, CAUGHT, SETS };
    static const char *const names[SETS] = {"SigPnd:", "ShdPnd:", "SigBlk:", "SigIgn:", "SigCgt:"};
    uint64_t sets[SETS] = {0};
    char line[256];
    FILE *status = proc_open_stream(tid, "status");
    for (int next = 0; status && next < SETS && fgets(line, sizeof line, status);)
        if (strncmp(line, names[next], strlen(names[next])) == 0)
            sets[next++] = strtoull(strchr(line, ':') + 1, NULL, 16);
    if (status)
        fclose(status);
    uint64_t by_default =
        SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGCONT);
    uint64_t queued = sets[OWN] | sets[SHARED];
    return (struct signal_sets){queued & ~sets[BLOCKED], sets[BLOCKED], sets[CAUGHT],
                                sets[IGNORED] | (by_default & ~sets[CAUGHT]), queued};
}

bool tracee_is_like_go(const struct tracee *tracee)
{
    uint64_t caught_by_go = SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGXFSZ) |
                            SIGNAL_BIT(SIGSTKFLT) | SIGNAL_BIT(SIGPROF);
    return (thread_signals(tracee->tid).caught & caught_by_go) == caught_by_go &&
           proc_status_number(tracee->tid, "Threads", 0, 0) > 2;
}
