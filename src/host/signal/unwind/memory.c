#include "host/signal/unwind/memory.h"

#include "host/signal/kernel.h"

#include <errno.h>
#include <sys/uio.h>

enum { SMALLEST_PAGE = 4096 };

bool memory_is_readable(uint64_t address)
{
    /* The kernel reads the new mask, and only then rejects the operation. */
    return address >= SMALLEST_PAGE &&
           kernel_call(SYS_rt_sigprocmask, -1, address & ~UINT64_C(7), 0, 8) == -EINVAL;
}

bool memory_copies_by_kernel(uint32_t tid)
{
    return kernel_call(SYS_process_vm_readv, tid, NULL, 0, NULL, 0, 0) == 0;
}

size_t memory_copy(uint32_t tid, void *to, uint64_t address, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)address, size};
    long copied = kernel_call(SYS_process_vm_readv, tid, &local, 1, &remote, 1, 0);
    if (copied >= 0 || copied == -EFAULT)
        return MAX(copied, 0);

    /* Second best, where that call is denied: another thread could unmap a page after its test. */
    size_t done = 0;
    while (done < size && memory_is_readable(address + done)) {
        size_t part = MIN(size - done, SMALLEST_PAGE - (address + done) % SMALLEST_PAGE);
        copy_bytes((char *)to + done, (const void *)(address + done), part);
        done += part;
    }
    return done;
}

bool memory_read_through_window(struct memory *memory, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - memory->window_start;
    if (offset >= memory->window_size || memory->window_size - offset < sizeof *value) {
        /* A little below too: a frame's return address is read before its saved registers. */
        offset = MIN(address % SMALLEST_PAGE, 128);
        memory->window_start = address - offset;
        memory->window_size =
            memory_copy(memory->tid, memory->window, memory->window_start, sizeof memory->window);
        if (memory->window_size < offset + sizeof *value)
            return false;
    }
    *value = *(const unaligned_word *)(memory->window + offset);
    return true;
}
