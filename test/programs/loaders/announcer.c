/* Another preloaded library. It prints the name of each call that it gets for the file "absent". */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define MARK 0x77696300

#define ANNOUNCE(name, condition)                                                            \
    long announce_##name(long, long, long, long, long, long, long) __asm__(#name);           \
    long announce_##name(long a, long b, long c, long d, long e, long f, long g)             \
    {                                                                                        \
        if (condition)                                                                       \
            dprintf(1, #name "\n");                                                          \
        return ((__typeof__(&announce_##name))dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g); \
    }
#define ANNOUNCE_EXEC(name) ANNOUNCE(name, strcmp((char *)a, "absent") == 0)

ANNOUNCE_EXEC(execv)
ANNOUNCE_EXEC(execvp)
ANNOUNCE_EXEC(execve)
ANNOUNCE_EXEC(execl)
ANNOUNCE_EXEC(execlp)
ANNOUNCE_EXEC(execle)
ANNOUNCE(mprotect, b == MARK)
ANNOUNCE(syscall, b == MARK)
ANNOUNCE(sigprocmask, (int)a == MARK)
ANNOUNCE(pthread_sigmask, (int)a == MARK)
