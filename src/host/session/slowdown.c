/* Maps the page of a control run, if this process is part of one. */
#include "host/signal/slowdown.h"

#include "host/hooks/clocks.h"
#include "host/signal/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The priority puts this before the session's start, so that no sample has the first spin. */
__attribute__((constructor(101))) static void map_slowdown_page(void)
{
    const char *path = secure_getenv(SLOWDOWN_VARIABLE);
    long fd = path ? kernel_call(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    long address = -EINVAL;
    if (kernel_call(SYS_lseek, fd, 0, SEEK_END) == sizeof *slowdown_page)
        address = kernel_call(SYS_mmap, 0, sizeof *slowdown_page, PROT_READ | PROT_WRITE,
                              MAP_SHARED, fd, 0);
    kernel_call(SYS_close, fd);
    if (address <= 0)
        return;
    slowdown_page = (struct slowdown_page *)address;
    /* The constructors of other libraries have run, and may have started the session already. */
    clocks_hook(NULL);
    slowdown_spin_for_start();
}
