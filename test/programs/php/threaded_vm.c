/* Stands in for the library of a threaded PHP 8.2, which no tested distribution packages. Each
 * thread that calls execute_ex is in a built-in function of the given name. */
#include "registry.h"

#include <stdint.h>
#include <string.h>
#include <time.h>

size_t executor_globals_offset = 64;
static __thread void *volatile cache __attribute__((tls_model("initial-exec")));

size_t tsrm_get_ls_cache_tcb_offset(void)
{
    return (char *)&cache - (char *)__builtin_thread_pointer();
}

void execute_ex(const char *name)
{
    uint64_t string[8] = {[2] = strlen(name)};
    memcpy(string + 3, name, string[2]);
    uint64_t function[3] = {1, (uintptr_t)string};
    uint64_t frame[7] = {[3] = (uintptr_t)function, [5] = 1 << 17};
    uint64_t storage[100] = {[(64 + 488) / 8] = (uintptr_t)frame};
    cache = storage;
    for (struct timespec now = {0}; now.tv_nsec < 100000000;) {
        for (volatile int i = 0; i < 100000; i++)
            ;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    }
    cache = NULL;
}
