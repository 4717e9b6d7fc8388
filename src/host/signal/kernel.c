#include "host/signal/kernel.h"

#include "common/macros.h"
#include "raw_syscall.h"
#include "wire/bpf.h"
#include "wire/host_calls.h"

#include <errno.h>

struct kernel_access kernel_access;

/* The library makes these only when the host has just handled, sent or blocked a signal itself. */
static bool serves_host_signals(long number)
{
    return number == SYS_rt_sigaction || number == SYS_rt_sigprocmask || number == SYS_getpid ||
           number == SYS_gettid || number == SYS_rt_tgsigqueueinfo || number == SYS_rt_sigqueueinfo;
}

bool kernel_allows(long number, const long arguments[6])
{
    uint64_t forbidden = kernel_access.forbidden_calls;
    if (kernel_access.has_unknown_filter && !serves_host_signals(number))
        forbidden = ~UINT64_C(0);
    for (; forbidden; forbidden &= forbidden - 1) {
        size_t index = __builtin_ctzll(forbidden);
        if (index < COUNT_OF(host_calls) && host_calls[index].number == number)
            return false;
    }
    struct seccomp_data call = {(int)number, SECCOMP_ARCH, (uintptr_t)kernel_call6, {0}};
    for (int i = 0; i < 6; i++)
        call.args[i] = arguments[i];
    for (const struct seccomp_filter *filter = kernel_access.filters; filter;
         filter = filter->older) {
        unsigned length = filter->length;
        uint32_t action = bpf_run(filter->code, length, &call) & SECCOMP_RET_ACTION_FULL;
        if (length && action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return false;
    }
    return true;
}

long kernel_call6(long number, long a, long b, long c, long d, long e, long f)
{
    if (UNLIKELY(kernel_access.forbidden_calls || kernel_access.filters ||
                 kernel_access.has_unknown_filter) &&
        !kernel_allows(number, (const long[]){a, b, c, d, e, f}))
        return -EPERM;
    return raw_syscall(number, a, b, c, d, e, f);
}

int64_t kernel_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    if (kernel_call(SYS_clock_gettime, clock, &now) < 0)
        return -1;
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t monotonic_ns(void)
{
    return kernel_clock_ns(CLOCK_MONOTONIC);
}

int64_t quick_monotonic_ns(void)
{
    /* With some clock sources the vDSO makes the system call itself, which a filter may forbid. */
    struct timespec now;
    if (kernel_access.vdso_clock_gettime && !kernel_access.filters &&
        !kernel_access.lacks_cycle_counter &&
        kernel_access.vdso_clock_gettime(CLOCK_MONOTONIC, &now) == 0)
        return now.tv_sec * NS_PER_S + now.tv_nsec;
    return monotonic_ns();
}

uint64_t kernel_change_mask(int how, uint64_t mask)
{
    uint64_t old = 0;
    kernel_call(SYS_rt_sigprocmask, how, &mask, &old, sizeof mask);
    return old;
}
