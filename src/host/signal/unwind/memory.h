/* The one door through which the unwinder reads a stack. No read can fault. */
#ifndef WICK_HOST_UNWIND_MEMORY_H
#define WICK_HOST_UNWIND_MEMORY_H

#include "common/bytes.h"
#include "common/macros.h"

enum { MEMORY_WINDOW_BYTES = 2048 };

struct memory {
    /* The live part of the thread's own stack, read with plain loads; or empty. */
    uint64_t direct_start, direct_size;
    /* Anything else, such as a fiber's stack, is copied here by the kernel. */
    uint64_t window_start, window_size;
    uint32_t tid;
    uint8_t window[MEMORY_WINDOW_BYTES];
};

/* Copies memory of this process, up to the first unreadable page. Returns how much. */
size_t memory_copy(uint32_t tid, void *to, uint64_t address, size_t size);

/* If not, a page that another thread unmaps during memory_copy is a fault. */
bool memory_copies_by_kernel(uint32_t tid);

bool memory_is_readable(uint64_t address);
bool memory_read_through_window(struct memory *memory, uint64_t address, uint64_t *value);

static inline bool memory_read(struct memory *memory, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - memory->direct_start;
    if (LIKELY(offset < memory->direct_size && address % sizeof *value == 0)) {
        *value = *(const unaligned_word *)address; /* NOLINT: the range never starts at 0 */
        return true;
    }
    return memory_read_through_window(memory, address, value);
}

#endif
