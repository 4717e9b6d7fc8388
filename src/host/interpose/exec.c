/* A new program inherits the host's signal settings and none of wick's, and the worker hears its
 * name in case it never joins. All of this may run in the child of a vfork. */
#include "host/interpose/exec.h"

#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/sampling/engine/engine.h"
#include "host/session/session.h"
#include "host/signal/kernel.h"

#include <alloca.h>
#include <errno.h>
#include <stdarg.h>

void exec_begin(const char *path)
{
    session_report_exec(0, path);
    if (!in_borrowed_memory())
        engine_stop();
    signals_expose();
}

void exec_failed(void)
{
    int saved_errno = errno;
    signals_conceal();
    if (!in_borrowed_memory())
        engine_start();
    session_report_exec(0, NULL);
    errno = saved_errno;
}

#define EXEC(path, call) \
    (envp = ENVIRONMENT_FOR_EXEC(envp), exec_begin(path), (call), exec_failed(), -1)

int execve(const char *path, char *const argv[], char *const envp[])
{
    return EXEC(path, NEXT(execve)(path, argv, envp));
}

int execveat(int directory, const char *path, char *const argv[], char *const envp[], int flags)
{
    return EXEC(path, NEXT(execveat)(directory, path, argv, envp, flags));
}

int fexecve(int fd, char *const argv[], char *const envp[])
{
    return EXEC("", NEXT(fexecve)(fd, argv, envp));
}

int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return EXEC(file, NEXT(execvpe)(file, argv, envp));
}

int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

enum list_form { LIST_PLAIN, LIST_WITH_ENVIRONMENT, LIST_WITH_SEARCH };

static int exec_list(enum list_form form, const char *path, const char *first, va_list rest)
{
    va_list counting;
    size_t count = 0;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, char *))
        count++;
    va_end(counting);

    char **argv = alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    if (form == LIST_WITH_ENVIRONMENT)
        return execve(path, argv, va_arg(rest, char **));
    return form == LIST_WITH_SEARCH ? execvp(path, argv) : execv(path, argv);
}

#define DEFINE_EXEC_LIST(name, form)                     \
    int name(const char *path, const char *first, ...)   \
    {                                                    \
        va_list rest;                                    \
        va_start(rest, first);                           \
        int result = exec_list(form, path, first, rest); \
        va_end(rest);                                    \
        return result;                                   \
    }
DEFINE_EXEC_LIST(execl, LIST_PLAIN)
DEFINE_EXEC_LIST(execle, LIST_WITH_ENVIRONMENT)
DEFINE_EXEC_LIST(execlp, LIST_WITH_SEARCH)

static int spawn(__typeof__(&posix_spawn) real, pid_t *pid, const char *path,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const argv[], char *const envp[])
{
    pid_t child;
    envp = ENVIRONMENT_FOR_EXEC(envp);
    signals_expose();
    int error = real(&child, path, actions, attributes, argv, envp);
    signals_conceal();
    if (!error) {
        session_report_exec(child, path);
        if (pid)
            *pid = child;
    }
    return error;
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return spawn(NEXT(posix_spawn), pid, path, actions, attributes, argv, envp);
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return spawn(NEXT(posix_spawnp), pid, file, actions, attributes, argv, envp);
}

int system(const char *command)
{
    environment_update_key(environ);
    signals_expose();
    int status = NEXT(system)(command);
    signals_conceal();
    return status;
}

FILE *popen(const char *command, const char *mode)
{
    environment_update_key(environ);
    signals_expose();
    FILE *stream = NEXT(popen)(command, mode);
    signals_conceal();
    return stream;
}
