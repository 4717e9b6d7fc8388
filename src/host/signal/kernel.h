/* The one door through which the library makes its own system calls. It leaves out those that a
 * seccomp filter would punish: they fail with EPERM, and every caller copes with failure. */
#ifndef WICK_HOST_SIGNAL_KERNEL_H
#define WICK_HOST_SIGNAL_KERNEL_H

#include <linux/filter.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#ifndef SYS_close_range /* before glibc 2.33 */
#define SYS_close_range 436
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* A copy of a filter that the host installed. One thread's filter counts for all. */
struct seccomp_filter {
    const struct seccomp_filter *older;
    _Atomic unsigned length; /* 0 once it is known that the kernel refused it */
    struct sock_filter code[];
};

struct kernel_access {
    _Atomic(const struct seccomp_filter *) filters;
    uint64_t forbidden_calls;         /* by inherited filters; see wire/host_calls.h */
    _Atomic uint32_t filter_count;    /* how many filters those two account for */
    _Atomic bool has_unknown_filter;  /* which leaves only the calls that signal handling needs */
    _Atomic bool lacks_cycle_counter; /* the host has made rdtsc fault, and with it the vDSO */
    int (*vdso_clock_gettime)(clockid_t, struct timespec *);
};
extern struct kernel_access kernel_access;

bool kernel_allows(long number, const long arguments[6]);
long kernel_call6(long number, long a, long b, long c, long d, long e, long f);

/* Takes a number and up to six arguments. Returns a negative errno on failure. */
#define kernel_call(...) KERNEL_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    kernel_call6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* The kernel's clock ids for a thread; tid 0 is the caller. The first two advance only at ticks. */
enum thread_clock { THREAD_TICKED = 4, THREAD_TICKED_USER = 5, THREAD_EXACT = 6 };

static inline clockid_t thread_clock_id(uint32_t tid, enum thread_clock clock)
{
    return (clockid_t)(~tid << 3 | clock);
}

/* Both return -1 on failure. */
int64_t kernel_clock_ns(clockid_t clock);
int64_t monotonic_ns(void);

/* The same through the vDSO, for hooks that read the clock often. Ticks do not use it: a program
 * may turn off the cycle counter by a call that wick does not see. */
int64_t quick_monotonic_ns(void);

/* Masks in the kernel's form. */
static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* Returns the mask as it was. */
uint64_t kernel_change_mask(int how, uint64_t mask);

#endif
