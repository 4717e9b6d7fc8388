/* A program may install a seccomp filter with a system call instruction of its own, as Go and some
 * Rust programs do. wick cannot read such a filter, so it gives up every call that it can. */
#ifndef WICK_HOST_SIGNAL_UNKNOWN_FILTER_H
#define WICK_HOST_SIGNAL_UNKNOWN_FILTER_H

#include <stdint.h>

/* Takes the number of filters that the kernel has for the calling thread. */
void unknown_filter_check_count(uint32_t count);

/* Costs one quick call, but can only notice a process's first filter. */
void unknown_filter_check_first(void);

#endif
