/* The C library's functions that wick stands in front of, and the way to the real ones. */
#ifndef WICK_HOST_PROCESS_NEXT_H
#define WICK_HOST_PROCESS_NEXT_H

#include "host/process/thread_starters.h"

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
#include <sys/ptrace.h>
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
int __xpg_sigpause(int number);
sighandler_t sysv_signal(int number, sighandler_t handler);
int pkey_mprotect(void *address, size_t size, int protection, int key);
int sigblock(int mask);
int sigsetmask(int mask);
__attribute__((noreturn)) void __longjmp_chk(sigjmp_buf target, int value);
sighandler_t bsd_signal(int number, sighandler_t handler);
sighandler_t __sysv_signal(int number, sighandler_t handler);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size);
int epoll_pwait2(int fd, struct epoll_event *events, int count, const struct timespec *timeout,
                 const sigset_t *mask);
int execveat(int directory, const char *path, char *const argv[], char *const envp[], int flags);
/* NOLINTEND(readability-redundant-declaration) */

typedef __typeof__(posix_spawn) spawn_function;
spawn_function spawn_with_pidfd, spawnp_with_pidfd, first_posix_spawn, first_posix_spawnp;

/* Keep exports.list in step. dlopen is left alone: a wrapper would change its search path. */
/* clang-format off */
#define INTERPOSED(X, VERSIONED) \
    X(sigaction) X(signal) X(bsd_signal) X(__sysv_signal) X(sigaltstack) X(setitimer) \
    X(sigprocmask) X(pthread_sigmask) X(signalfd) X(sigwait) X(sigwaitinfo) X(sigtimedwait) \
    X(sigsuspend) X(ppoll) X(__ppoll_chk) X(pselect) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2) \
    X(sysv_signal) X(sigset) X(sigignore) X(sighold) X(sigrelse) X(sigblock) X(sigsetmask) \
    X(__xpg_sigpause) X(__longjmp_chk) X(setcontext) X(swapcontext) X(mprotect) \
    X(pkey_mprotect) X(mlockall) X(sigpending) \
    X(pthread_create) X(pthread_setname_np) X(thrd_create) X(_Fork) X(clone) X(_exit) X(_Exit) \
    X(execve) X(execveat) X(fexecve) X(execv) X(execvp) X(execvpe) X(execl) X(execle) X(execlp) \
    X(posix_spawn) X(posix_spawnp) X(system) X(popen) X(prctl) X(ptrace) X(syscall) X(dlclose) \
    VERSIONED(spawn_with_pidfd, "pidfd_spawn@GLIBC_2.39") \
    VERSIONED(spawnp_with_pidfd, "pidfd_spawnp@GLIBC_2.39") \
    INTERPOSED_ON_THIS_CPU(VERSIONED) THREAD_STARTERS(BOTH_VERSIONS, VERSIONED)

#ifdef __x86_64__
#define INTERPOSED_ON_THIS_CPU(VERSIONED) \
    VERSIONED(first_posix_spawn, "posix_spawn@GLIBC_2.2.5") \
    VERSIONED(first_posix_spawnp, "posix_spawnp@GLIBC_2.2.5")
#else
#define INTERPOSED_ON_THIS_CPU(VERSIONED)
#endif
/* clang-format on */

enum interposed {
#define ENUMERATE(name, ...) INTERPOSED_##name,
    INTERPOSED(ENUMERATE, ENUMERATE)
#undef ENUMERATE
        INTERPOSED_COUNT
};

#define NEXT(name) ((__typeof__(&(name)))next_function(INTERPOSED_##name))

void *next_function(enum interposed which);

/* Looks them all up now, since that is not safe in a signal handler or after vfork. */
void next_resolve_all(void);

/* Whether the loader binds the program's calls to us, as it does under LD_PRELOAD. */
bool is_interposed(void);

/* For a library that came in by dlopen: points the imports of every loaded module at us. */
void redirect_imports(void);

#endif
