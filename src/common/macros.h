#ifndef WICK_COMMON_MACROS_H
#define WICK_COMMON_MACROS_H

#include <stdint.h>
#include <sys/param.h> /* MIN, MAX, roundup, howmany */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For a large variable of the library that starts as zeros. Kept apart, it lets the small ones
 * share a few pages, each of which costs every new process a fault or two. */
#define LARGE_VARIABLE __attribute__((section(".bss.large")))

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

#endif
