#include "ptrace/exec_rights.h"

#include "common/macros.h"
#include "ptrace/tracee.h"
#include "util/proc.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

/* /proc does not show the executable of a process whose user may not read it. */
enum rights { GRANTS_NONE, GRANTS_RIGHTS, IS_HIDDEN };

static enum rights examine_executable(pid_t pid, struct stat *status)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (stat(path, status) < 0)
        return errno == EACCES ? IS_HIDDEN : GRANTS_NONE;
    bool grants =
        status->st_mode & (S_ISUID | S_ISGID) || getxattr(path, "security.capability", NULL, 0) > 0;
    return grants ? GRANTS_RIGHTS : GRANTS_NONE;
}

/* A new program has no handlers, so its signals can be passed on as they come. */
static bool pass_syscall_stops(const struct tracee *tracee, int count)
{
    for (int signal = 0; count;) {
        int status = tracee_run(tracee, PTRACE_SYSCALL, signal);
        if (status == TRACEE_GONE)
            return false;
        signal = status < NSIG ? status : 0;
        count -= status == SYSCALL_STOP;
    }
    return true;
}

/* Has the thread use again the instruction of the call that it has just made. No detour can be
 * written to a closed memory, so this alone relies on the tracer to live until the call's end. */
static bool set_next_call(const struct tracee *tracee, cpu_state state, struct system_call call)
{
    cpu_jump(&state, cpu_pc(&state) - SYSCALL_CODE_BYTES, cpu_sp(&state));
    cpu_load_call(&state, &call);
    return cpu_set(tracee->tid, &state);
}

static bool set_dumpable(const struct tracee *tracee, const cpu_state *state, bool is_dumpable)
{
    struct system_call call = {SYS_prctl, .arguments = {PR_SET_DUMPABLE, is_dumpable}};
    return set_next_call(tracee, *state, call) && pass_syscall_stops(tracee, 2) &&
           cpu_set(tracee->tid, state);
}

static bool names_file(pid_t pid, const char *path, const struct stat *file)
{
    char full[PATH_MAX + 32];
    struct stat status;
    snprintf(full, sizeof full, "/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path);
    return stat(full, &status) < 0 ||
           (status.st_dev == file->st_dev && status.st_ino == file->st_ino);
}

/* For a script, the kernel has put the interpreter and its option before the script's path. */
static uint64_t count_added_arguments(const struct tracee *tracee, uint64_t sp, const char *script)
{
    char text[PATH_MAX];
    size_t size = strlen(script) + 1;
    for (uint64_t i = 1; i < tracee_word(tracee, sp, 0); i++)
        if (proc_read_memory(tracee->tid, tracee_word(tracee, sp, 1 + i), text, size) == size &&
            memcmp(text, script, size) == 0)
            return i;
    return 0;
}

/* The program is named after the path, so its own is preferred to the link in /proc. */
static uint64_t push_own_path(const struct tracee *tracee, uint64_t sp, const struct stat *file)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", tracee->pid);
    if (readlink(link, path, sizeof path - 1) < 0 || access(path, X_OK) < 0 ||
        !names_file(tracee->pid, path, file))
        snprintf(path, sizeof path, "/proc/self/exe");
    size_t size = roundup(strlen(path) + 1, sizeof(uint64_t));
    uint64_t address = (sp - FRAME_GAP - size) & -sizeof(uint64_t);
    tracee_write(tracee, address, path, size);
    return address;
}

/* A new program's stack holds the count of its arguments, those, and its environment. */
static void repeat_exec(const struct tracee *tracee, const cpu_state *state, uint64_t first_sp,
                        const struct stat *executable)
{
    char path[PATH_MAX] = "";
    uint64_t address = proc_auxiliary_value(tracee->pid, AT_EXECFN), skipped = 0;
    uint64_t word = tracee->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    if (!proc_read_memory(tracee->tid, address, path, sizeof path - 1))
        return;
    if (strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0) { /* which the exec may have closed */
        address = push_own_path(tracee, cpu_sp(state), executable);
    } else if (!names_file(tracee->pid, path, executable)) {
        skipped = count_added_arguments(tracee, first_sp, path);
    }
    uint64_t count = tracee_word(tracee, first_sp, 0);
    set_next_call(
        tracee, *state,
        (struct system_call){SYS_execve, .arguments = {address, first_sp + (1 + skipped) * word,
                                                       first_sp + (count + 2) * word}});
}

bool exec_restore_rights(pid_t pid)
{
    enum { END_OF_EXEC_AND_FIRST_CALL = 3 };
    struct stat executable;
    struct tracee tracee = {.pid = pid, .tid = pid};
    cpu_state first, state;
    /* After an exec from any thread but the first, every request fails until the stop is claimed.
     */
    waitid(P_PID, pid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
    if (geteuid() == 0 || proc_status_number(pid, "NoNewPrivs", 0, 0))
        return false;
    enum rights rights = examine_executable(pid, &executable);
    /* The program's memory may be closed to its tracer, so its first system call shows the way to
     * an instruction that can make others. The C library has only begun to start by then. */
    if (rights == GRANTS_NONE || !cpu_get(pid, &first))
        return false;
    if (!pass_syscall_stops(&tracee, END_OF_EXEC_AND_FIRST_CALL) || !cpu_get(pid, &state))
        return true;
    tracee.is_32_bit = cpu_is_32_bit(&state);
    if (rights == IS_HIDDEN && set_dumpable(&tracee, &state, true) &&
        examine_executable(pid, &executable) != GRANTS_RIGHTS)
        set_dumpable(&tracee, &state, false);
    else
        repeat_exec(&tracee, &state, cpu_sp(&first), &executable);
    return true;
}
