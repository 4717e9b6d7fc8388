#include "host/joining/spawn_worker.h"

#include "host/joining/environment.h"
#include "host/process/next.h"
#include "host/process/symbols.h"
#include "host/signal/kernel.h"
#include "raw_syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { CHILD_STACK_BYTES = 16 * 1024, MAX_ENVIRONMENT = 1024 };

/* Large, and shared with children that run on the host's memory. */
struct launch {
    char executable[PATH_MAX];
    char key_entry[sizeof WORKER_KEY_VARIABLE "=" + SESSION_KEY_TEXT_BYTES];
    char *argv[4], *envp[MAX_ENVIRONMENT];
    int listen_fd;
    bool must_linger;
    int exec_error;
    pid_t pid; /* the worker's, or its parent's if that stays */
    __attribute__((aligned(16))) char stacks[2][CHILD_STACK_BYTES];
};

static int find_executable(char *executable, struct error *error)
{
    char library[PATH_MAX];
    if (!realpath(library_path(), library))
        return fail(error, "cannot find %s: %m", library_path());
    *strrchr(library, '/') = '\0';
    static const char *const places[] = {"../bin/wick", "wick", "../../bin/wick"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (snprintf(executable, PATH_MAX, "%s/%s", library, places[i]) < PATH_MAX &&
            access(executable, X_OK) == 0)
            return 0;
    return fail(error, "the wick command is missing from %s/../bin", library);
}

/* The host's preloads and library path are for the host. */
static void build_environment(struct launch *launch, const struct session_key *key)
{
    char *text = stpcpy(launch->key_entry, WORKER_KEY_VARIABLE "=");
    session_key_format(key, text);
    size_t count = 0;
    launch->envp[count++] = launch->key_entry;
    for (char **entry = environ; entry && *entry && count < MAX_ENVIRONMENT - 1; entry++)
        if (strncmp(*entry, "LD_", 3) != 0)
            launch->envp[count++] = *entry;
}

/* The children share the host's errno and locks, so they make raw calls alone. */
#define CHILD_CALL(number, a, b, c) raw_syscall(number, (long)(a), (long)(b), (long)(c), 0, 0, 0)

static void close_from(int first)
{
    struct rlimit limit = {0};
    if (CHILD_CALL(SYS_close_range, first, ~0U, 0) == 0)
        return;
    raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, (long)&limit, 0, 0);
    for (rlim_t fd = first; fd < limit.rlim_cur && fd < 1 << 20; fd++)
        CHILD_CALL(SYS_close, fd, 0, 0);
}

static int exec_worker(void *data)
{
    struct launch *launch = data;
    int listen_fd = CHILD_CALL(SYS_fcntl, launch->listen_fd, F_DUPFD, WORKER_LISTEN_FD + 1);
    CHILD_CALL(SYS_dup3, listen_fd, WORKER_LISTEN_FD, 0);
    close_from(WORKER_LISTEN_FD + 1);
    for (int fd = 0; fd < WORKER_LISTEN_FD; fd++) {
        CHILD_CALL(SYS_close, fd, 0, 0);
        /* Without /dev, any descriptor will do to keep the number taken. */
        if (CHILD_CALL(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR) < 0)
            CHILD_CALL(SYS_openat, AT_FDCWD, "/", O_PATH);
    }
    launch->exec_error = -CHILD_CALL(SYS_execve, launch->executable, launch->argv, launch->envp);
    return 127;
}

static int run_go_between(void *data)
{
    struct launch *launch = data;
    CHILD_CALL(SYS_setsid, 0, 0, 0); /* out of reach of the terminal's Ctrl-C */
    int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
    pid_t worker = NEXT(clone)(exec_worker, launch->stacks[1] + CHILD_STACK_BYTES, flags, launch);
    if (worker < 0)
        launch->exec_error = errno;
    launch->pid = worker;
    if (launch->must_linger) {
        close_from(0);
        CHILD_CALL(SYS_wait4, worker, 0, 0);
    }
    return 0;
}

/* An orphan would come back to PID 1 or a subreaper, as a child that wait() does see. */
static bool adopts_orphans(void)
{
    int is_subreaper = 0;
    kernel_call(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || kernel_call(SYS_getpid) == 1;
}

static int launch_worker(struct launch *launch, struct error *error)
{
    static pid_t waiting_child;
    if (waiting_child)
        waitpid(waiting_child, NULL, __WCLONE | WNOHANG);
    launch->must_linger = adopts_orphans();

    /* No handler of the host's may run in the children. The worker resets its mask. */
    uint64_t mask = kernel_change_mask(SIG_SETMASK, ~UINT64_C(0));
    /* With exit signal 0 and no exec, only a wait with __WCLONE sees this child. */
    int flags = launch->must_linger ? 0 : CLONE_VM | CLONE_VFORK;
    pid_t child = NEXT(clone)(run_go_between, launch->stacks[0] + CHILD_STACK_BYTES, flags, launch);
    if (child < 0)
        launch->exec_error = errno;
    else if (launch->must_linger)
        launch->pid = waiting_child = child;
    else
        waitpid(child, NULL, __WCLONE);
    kernel_change_mask(SIG_SETMASK, mask);

    errno = launch->exec_error;
    return errno ? fail(error, "cannot start %s: %m", launch->executable) : 0;
}

int spawn_worker(const char *options, struct session_key *key, struct error *error)
{
    struct launch *launch =
        mmap(NULL, sizeof *launch, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (launch == MAP_FAILED)
        return fail(error, "cannot start the worker: %m");
    int result = find_executable(launch->executable, error);
    if (result == 0 && (result = launch->listen_fd = session_key_listen(key, error)) >= 0) {
        kernel_access.forbidden_calls |= key->forbidden_calls;
        kernel_access.filter_count = key->filter_count;
        kernel_access.has_unknown_filter = false;
        launch->argv[0] = "wick";
        launch->argv[1] = "worker";
        launch->argv[2] = (char *)options;
        build_environment(launch, key);
        result = launch_worker(launch, error);
        key->worker_pid = launch->pid;
        close(launch->listen_fd);
    }
    munmap(launch, sizeof *launch);
    return result;
}
