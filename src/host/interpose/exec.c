/* A new program inherits the host's signal settings and none of wick's, and the worker hears its
 * name in case it never joins. All of this may run in the child of a vfork. */
#include "host/interpose/exec.h"

#include "host/process/caller_memory.h"
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/sampling/engine.h"
#include "host/session/filter_check.h"
#include "host/session/session.h"
#include "host/signal/host_signal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

/* A pid, since the child of a vfork leaves it behind in its parent's thread. */
static SIGNAL_SAFE_TLS long pid_in_exec;

bool exec_may_start(const struct program *program, char *const *envp)
{
    check_for_unknown_filter();
    return caller_can_read_text(program->path) && caller_can_read_list(envp);
}

bool exec_begin(const char *path)
{
    long pid = kernel_call(SYS_getpid);
    if (pid_in_exec == pid)
        return false;
    pid_in_exec = pid;
    session_report_exec(0, path);
    if (!in_borrowed_memory())
        engine_stop();
    mask_expose();
    return true;
}

void exec_failed(void)
{
    int saved_errno = errno;
    pid_in_exec = 0;
    signals_conceal_mask(true);
    if (!in_borrowed_memory())
        engine_start();
    session_report_exec(0, NULL);
    errno = saved_errno;
}

int execve(const char *path, char *const argv[], char *const envp[])
{
    struct program program = {AT_FDCWD, path, false};
    return EXEC(program, envp, NEXT(execve)(path, argv, new_envp));
}

int execveat(int directory, const char *path, char *const argv[], char *const envp[], int flags)
{
    struct program program = {directory, path, false};
    return EXEC(program, envp, NEXT(execveat)(directory, path, argv, new_envp, flags));
}

int fexecve(int fd, char *const argv[], char *const envp[])
{
    struct program program = {fd, "", false};
    return EXEC(program, envp, NEXT(fexecve)(fd, argv, new_envp));
}

int execvpe(const char *file, char *const argv[], char *const envp[])
{
    struct program program = {AT_FDCWD, file, true};
    return EXEC(program, envp, NEXT(execvpe)(file, argv, new_envp));
}

/* Serves the forms of exec that take no environment, when the program must get another one than
 * `environ`. */
static int exec_with(const struct program *program, char *const argv[], char *const envp[])
{
    return (program->is_searched ? NEXT(execvpe) : NEXT(execve))(program->path, argv, envp);
}

int execv(const char *path, char *const argv[])
{
    struct program program = {AT_FDCWD, path, false};
    return EXEC(program, environ,
                new_envp == environ ? NEXT(execv)(path, argv)
                                    : exec_with(&program, argv, new_envp));
}

int execvp(const char *file, char *const argv[])
{
    struct program program = {AT_FDCWD, file, true};
    return EXEC(program, environ,
                new_envp == environ ? NEXT(execvp)(file, argv)
                                    : exec_with(&program, argv, new_envp));
}

/* C cannot pass on a list of any length. A callee stops at its end, so a longer one will do. */
enum { LIST_SLOTS = 32 };
#define SLOTS_4(list) (list)[0], (list)[1], (list)[2], (list)[3]
#define SLOTS_16(list) SLOTS_4(list), SLOTS_4((list) + 4), SLOTS_4((list) + 8), SLOTS_4((list) + 12)

static int exec_list(enum interposed form, const char *path, const char *first, va_list rest)
{
    va_list counting;
    size_t count = 0;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, char *))
        count++;
    va_end(counting);

    size_t size = MAX(count + 2, LIST_SLOTS) * sizeof(char *);
    char **argv = memset(alloca(size), 0, size);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    char **envp = form == INTERPOSED_execle ? va_arg(rest, char **) : environ;
    argv[count + 1] = (char *)envp;

    int (*real)(const char *, const char *, ...) = next_function(form);
    struct program program = {AT_FDCWD, path, form == INTERPOSED_execlp};
    return EXEC(program, envp,
                new_envp == envp && count + 2 <= LIST_SLOTS
                    ? real(path, SLOTS_16(argv), SLOTS_16(argv + 16))
                    : exec_with(&program, argv, new_envp));
}

#define DEFINE_EXEC_LIST(name)                                        \
    int name(const char *path, const char *first, ...)                \
    {                                                                 \
        va_list rest;                                                 \
        va_start(rest, first);                                        \
        int result = exec_list(INTERPOSED_##name, path, first, rest); \
        va_end(rest);                                                 \
        return result;                                                \
    }
DEFINE_EXEC_LIST(execl)
DEFINE_EXEC_LIST(execle)
DEFINE_EXEC_LIST(execlp)
