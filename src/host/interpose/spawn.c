/* What exec.c does, for the calls that start a program in a new process. */
#include "host/interpose/exec.h"
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/process/symbols.h"
#include "host/session/filter_check.h"
#include "host/session/session.h"
#include "host/signal/host_signal.h"

#include <fcntl.h>

enum spawn_flag { SEARCHES_PATH = 1, GIVES_PIDFD = 2 };

static int spawn(spawn_function *real, int flags, pid_t *result, const char *path,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const argv[], char *const envp[])
{
    struct program program = {AT_FDCWD, path, flags & SEARCHES_PATH};
    pid_t own_result;
    result = result || flags & GIVES_PIDFD ? result : &own_result;
    if (!exec_may_start(&program, envp))
        return real(result, path, actions, attributes, argv, envp);
    envp = ENVIRONMENT_FOR_EXEC(program, envp);
    mask_expose();
    int error = real(result, path, actions, attributes, argv, envp);
    signals_conceal_mask(true);
    if (error || !result)
        return error;
    pid_t (*pid_of)(int pidfd) = flags & GIVES_PIDFD ? symbol_find("pidfd_getpid") : NULL;
    pid_t pid = pid_of ? pid_of(*result) : *result;
    if (pid > 0)
        session_report_exec(pid, path);
    return 0;
}

#define DEFINE_SPAWN(name, flags)                                                       \
    int name(pid_t *restrict result, const char *restrict path,                         \
             const posix_spawn_file_actions_t *restrict actions,                        \
             const posix_spawnattr_t *restrict attributes, char *const argv[restrict],  \
             char *const envp[restrict])                                                \
    {                                                                                   \
        return spawn(NEXT(name), flags, result, path, actions, attributes, argv, envp); \
    }
#define EXPORT_AS(name, symbol) __asm__(".symver " #name ", " symbol);

DEFINE_SPAWN(posix_spawn, 0)
DEFINE_SPAWN(posix_spawnp, SEARCHES_PATH)

/* With one @, a program that probes for the function by name does not find ours. */
DEFINE_SPAWN(spawn_with_pidfd, GIVES_PIDFD)
DEFINE_SPAWN(spawnp_with_pidfd, GIVES_PIDFD | SEARCHES_PATH)
EXPORT_AS(spawn_with_pidfd, "pidfd_spawn@GLIBC_2.39")
EXPORT_AS(spawnp_with_pidfd, "pidfd_spawnp@GLIBC_2.39")

#ifdef __x86_64__ /* whose first version runs a script that has no #! line */
DEFINE_SPAWN(first_posix_spawn, 0)
DEFINE_SPAWN(first_posix_spawnp, SEARCHES_PATH)
EXPORT_AS(first_posix_spawn, "posix_spawn@GLIBC_2.2.5")
EXPORT_AS(first_posix_spawnp, "posix_spawnp@GLIBC_2.2.5")
EXPORT_AS(posix_spawn, "posix_spawn@@@GLIBC_2.15")
EXPORT_AS(posix_spawnp, "posix_spawnp@@@GLIBC_2.15")
#endif

int system(const char *command)
{
    check_for_unknown_filter();
    environment_prepare_shell();
    mask_expose();
    int status = NEXT(system)(command);
    signals_conceal_mask(true);
    return status;
}

FILE *popen(const char *command, const char *mode)
{
    check_for_unknown_filter();
    environment_prepare_shell();
    mask_expose();
    FILE *stream = NEXT(popen)(command, mode);
    signals_conceal_mask(true);
    return stream;
}
