/* Functions that are not in every C library's shared object, for the library's own calls. */
#include "host/process/symbols.h"
#include "host/signal/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>

static long with_errno(long result)
{
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : result;
}

/* Before 2.33, glibc's headers define these two on top of functions that musl has as well. */
#if !defined(__GLIBC__) || __GLIBC__ > 2 || __GLIBC_MINOR__ >= 33
int stat(const char *restrict path, struct stat *restrict status)
{
    return (int)with_errno(kernel_call(SYS_newfstatat, AT_FDCWD, path, status));
}

int fstat(int fd, struct stat *status)
{
    return (int)with_errno(kernel_call(SYS_newfstatat, fd, "", status, AT_EMPTY_PATH));
}
#endif

ssize_t getrandom(void *bytes, size_t size, unsigned flags)
{
    return with_errno(kernel_call(SYS_getrandom, bytes, size, flags));
}

void *reallocarray(void *items, size_t count, size_t item_size)
{
    size_t size;
    return __builtin_mul_overflow(count, item_size, &size) ? NULL : realloc(items, size);
}

int __cxa_atexit(void (*function)(void *), void *argument, void *module);

/* For no module, since this one is never unloaded: so it runs after every destructor. */
int atexit(void (*function)(void))
{
    return __cxa_atexit((void (*)(void *))function, NULL, NULL);
}

int pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
    int (*real)(void (*)(void), void (*)(void), void (*)(void), void *module) =
        symbol_find("__register_atfork") ?: symbol_find("pthread_atfork");
    return real ? real(before, in_parent, in_child, NULL) : ENOSYS;
}
