/* The C library's functions that wick stands in front of, and the way to the real ones. */
#ifndef WICK_HOST_PROCESS_NEXT_H
#define WICK_HOST_PROCESS_NEXT_H

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

/* Old programs still call some that are deprecated. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* The C library's headers declare these only in some versions or modes. */
/* NOLINTBEGIN(readability-redundant-declaration) */
pid_t _Fork(void);
int pthread_sigqueue(pthread_t thread, int number, union sigval value);
sighandler_t sysv_signal(int number, sighandler_t handler);
int sigblock(int mask);
int sigsetmask(int mask);
__attribute__((noreturn)) void __longjmp_chk(sigjmp_buf target, int value);
int tgkill(pid_t pid, pid_t tid, int number);
sighandler_t bsd_signal(int number, sighandler_t handler);
sighandler_t __sysv_signal(int number, sighandler_t handler);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size);
int epoll_pwait2(int fd, struct epoll_event *events, int count, const struct timespec *timeout,
                 const sigset_t *mask);
int execveat(int directory, const char *path, char *const argv[], char *const envp[], int flags);
/* NOLINTEND(readability-redundant-declaration) */

/* Keep exports.list in step. dlopen is left alone: a wrapper would change its search path. */
/* clang-format off */
#define INTERPOSED(X) \
    X(sigaction) X(signal) X(bsd_signal) X(__sysv_signal) X(sigaltstack) X(setitimer) \
    X(sigprocmask) X(pthread_sigmask) X(sigpending) X(pthread_kill) X(signalfd) X(sigwait) \
    X(sigwaitinfo) X(sigtimedwait) X(sigsuspend) X(ppoll) X(__ppoll_chk) X(pselect) \
    X(epoll_pwait) X(epoll_pwait2) X(pthread_create) X(thrd_create) X(_Fork) X(clone) X(_exit) \
    X(_Exit) X(execve) X(execveat) X(fexecve) X(execv) X(execvp) X(execvpe) X(execl) X(execle) \
    X(execlp) X(posix_spawn) X(posix_spawnp) X(prctl) X(syscall) X(dlclose) X(unshare) X(setns) \
    X(tgkill) X(raise) X(pthread_sigqueue) X(sysv_signal) X(sigset) X(sigignore) X(sighold) \
    X(sigrelse) X(sigblock) X(sigsetmask) X(__longjmp_chk) X(setcontext) X(swapcontext) \
    X(mprotect) \
    X(system) X(popen)
/* clang-format on */

enum interposed {
#define ENUMERATE(name) INTERPOSED_##name,
    INTERPOSED(ENUMERATE)
#undef ENUMERATE
        INTERPOSED_COUNT
};

#define NEXT(name) ((__typeof__(&(name)))next_function(INTERPOSED_##name))

void *next_function(enum interposed which);

/* Looks them all up now, since dlsym is not safe in a signal handler or after vfork. */
void next_resolve_all(void);

/* Whether the loader binds the program's calls to us, as it does under LD_PRELOAD. */
bool is_interposed(void);

/* For a library that came in by dlopen: points the imports of every loaded module at us. */
void redirect_imports(void);

#endif
