/* caller announce: makes each call that announcer.c waits for.
 * caller shell LIBRARY: loses the right to read that file, and then starts shells.
 * caller mask MS: spends that long changing its signal mask. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MARK = 0x77696300, NOBODY = 65534 };

static void announce(void)
{
    char *argv[] = {"absent", NULL};
    execv("absent", argv);
    execvp("absent", argv);
    execve("absent", argv, environ);
    execl("absent", "absent", (char *)NULL);
    execlp("absent", "absent", (char *)NULL);
    execle("absent", "absent", (char *)NULL, environ);
    mprotect(argv + 1, MARK, PROT_READ);
    syscall(SYS_getpid, (long)MARK);
    sigprocmask(MARK, NULL, NULL);
    pthread_sigmask(MARK, NULL, NULL);
}

__attribute__((noipa)) static void change_masks(long ms)
{
    sigset_t all, old;
    sigfillset(&all);
    while (clock() < ms * (CLOCKS_PER_SEC / 1000)) {
        for (int i = 0; i < 1000; i++) {
            sigprocmask(SIG_BLOCK, &all, &old);
            pthread_sigmask(SIG_SETMASK, &old, NULL);
            syscall(SYS_getppid);
        }
    }
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "announce") == 0)
        announce();
    else if (strcmp(argv[1], "mask") == 0)
        change_masks(strtol(argv[2], NULL, 10));
    else /* NOLINTNEXTLINE(cert-env33-c): the shell is what is tested */
        return chmod(argv[2], 0) || (!getuid() && setuid(NOBODY)) || system("echo system") ||
               pclose(popen("echo popen", "w"));
    return 0;
}
