/* Passes bad addresses where the C library hands them to the kernel, and expects EFAULT. A profiler
 * that looks at the arguments first dies of SIGSEGV. */
#include "common.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define FAULTS(call) CHECK((errno = 0, (call) == -1 && errno == EFAULT), "%s: %m", #call)

DEFINE_HOT(hot_after_faults)

static void read_from(void *bad)
{
    struct timespec zero = {0};
    FAULTS(sigsuspend(bad));
    FAULTS(ppoll(NULL, 0, &zero, bad));
    FAULTS(pselect(0, NULL, NULL, NULL, &zero, bad));
    FAULTS(epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, 0, bad));
    FAULTS(sigtimedwait(bad, NULL, &zero));
    FAULTS(sigwaitinfo(bad, NULL));
    CHECK(sigwait(bad, &(int){0}) == EFAULT, "sigwait");
    FAULTS(signalfd(-1, bad, 0));
    FAULTS(sigaltstack(bad, NULL));
    FAULTS(syscall(SYS_rt_sigaction, SIGURG, bad, NULL, 8));
    FAULTS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, bad, NULL, 8));
    FAULTS(syscall(SYS_sigaltstack, bad, NULL));
    FAULTS(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, bad));
    FAULTS(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, bad}));

    char *good[] = {self_path(), NULL}, *with_bad[] = {"A=b", bad, NULL};
    FAULTS(execve(bad, good, environ));
    FAULTS(execv(bad, good));
    FAULTS(execve(self_path(), bad, environ));
    FAULTS(execve(self_path(), good, bad));
    FAULTS(execve(self_path(), good, with_bad));
    FAULTS(syscall(SYS_execve, self_path(), good, bad));
    CHECK(posix_spawn(NULL, bad, NULL, NULL, good, environ) == EFAULT, "spawn of a bad path");
    CHECK(posix_spawn(NULL, self_path(), NULL, NULL, good, bad) == EFAULT, "spawn with bad envp");
}

static void write_to(void *bad)
{
    sigset_t all, old;
    sigfillset(&all);
    FAULTS(sigaltstack(NULL, bad));
    FAULTS(sigprocmask(SIG_BLOCK, NULL, bad));
    FAULTS(sigpending(bad));
    FAULTS(syscall(SYS_rt_sigaction, SIGURG, NULL, bad, 8));
    MUST(sigprocmask(SIG_BLOCK, &all, &old) == 0 && raise(SIGUSR1) == 0);
    FAULTS(sigwaitinfo(&all, bad));
    MUST(sigprocmask(SIG_SETMASK, &old, NULL) == 0);
}

int main(void)
{
    size_t page = getpagesize();
    char *good = map_guarded(page), *read_only = map_guarded(page);
    MUST(mprotect(read_only, page, PROT_READ) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    memset(good, 'x', page);
    void *unreadable[] = {good + page, good + page - 4, (void *)8, (void *)-64};
    for (size_t i = 0; i < sizeof unreadable / sizeof *unreadable; i++)
        read_from(unreadable[i]);
    for (size_t i = 0; i < sizeof unreadable / sizeof *unreadable; i++)
        write_to(unreadable[i]);
    write_to(read_only);
    FAULTS(setcontext((ucontext_t *)(good + page)));
    hot_after_faults(50 * MS);
    return ok();
}
