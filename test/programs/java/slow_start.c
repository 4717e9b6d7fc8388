/* Holds a starting JVM up just before it removes an old attach socket: for 300 ms, or until it has
 * opened a new one. */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

int stat64(const char *path, void *status)
{
    static _Atomic int looks;
    if (strstr(path, ".java_pid") && looks++ == 0)
        for (int i = 0; i < 1000 && access(path, F_OK) < 0; i++)
            usleep(250);
    int (*next)(const char *, void *) = dlsym(RTLD_NEXT, __func__);
    return next(path, status);
}
