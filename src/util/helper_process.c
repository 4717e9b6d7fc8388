#include "util/helper_process.h"

#include "common/macros.h"
#include "util/vector.h"
#include "wire/host_calls.h"
#include "wire/slowdown.h"

#include <signal.h>
#include <spawn.h>
#include <unistd.h>

static bool is_always_passed_on(const char *entry)
{
    static const char *const starts[] = {
        "HOME=", "XDG_CACHE_HOME=", "LD_LIBRARY_PATH=", "ASAN_OPTIONS=", (SLOWDOWN_VARIABLE "=")};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(entry, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

int helper_spawn(pid_t *pid, struct helper_command command)
{
    VECTOR(char *) environment = {0};
    for (char **entry = environ; entry && *entry; entry++)
        if (command.keeps_environment || is_always_passed_on(*entry))
            vector_push(&environment, *entry);
    vector_push(&environment, NULL);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, command.fds[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, command.fds[1], STDOUT_FILENO);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

    /* An inherited SIG_IGN would lose how the helper ended. Any other action must be left alone:
     * setting SIG_DFL discards a pending SIGCHLD, which may tell of the command's end. */
    struct sigaction on_child;
    if (sigaction(SIGCHLD, NULL, &on_child) == 0 && on_child.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);
    int error = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, command.arguments,
                            environment.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    vector_free(&environment);
    return error;
}

void close_from(int first_fd)
{
    if (syscall(SYS_close_range, first_fd, ~0U, 0) < 0)
        for (int fd = MIN(getdtablesize(), 1 << 20); fd >= first_fd; fd--)
            close(fd);
}
