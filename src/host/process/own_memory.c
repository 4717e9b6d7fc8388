#include "host/process/own_memory.h"

#include "common/macros.h"
#include "host/signal/kernel.h"

#include <sys/mman.h>
#include <sys/resource.h>

struct memory_range own_tables[MAX_OWN_TABLES];

uint64_t own_memory_share(void)
{
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY}, data = space;
    kernel_call(SYS_prlimit64, 0, RLIMIT_AS, 0, &space);
    kernel_call(SYS_prlimit64, 0, RLIMIT_DATA, 0, &data);
    return MIN(space.rlim_cur, data.rlim_cur) / MEMORY_SHARES;
}

void *own_memory_map(size_t guard, size_t size)
{
    /* In steps: after mlockall it would be filled in at once, and use up the host's limit. */
    long base =
        kernel_call(SYS_mmap, 0, guard + size, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (guard ? MAP_STACK : 0), -1, 0);
    if (base < 0)
        return NULL;
    kernel_call(SYS_munlock, base, guard + size);
    if (kernel_call(SYS_mprotect, base + guard, size, PROT_READ | PROT_WRITE) < 0) {
        kernel_call(SYS_munmap, base, guard + size);
        return NULL;
    }
    return (void *)(base + guard);
}

void *own_memory_map_table(size_t size)
{
    static _Atomic unsigned count;
    char *table = own_memory_map(0, size);
    unsigned index = table ? count++ : MAX_OWN_TABLES;
    if (index < MAX_OWN_TABLES)
        own_tables[index] = (struct memory_range){(uintptr_t)table, (uintptr_t)table + size};
    return table;
}
