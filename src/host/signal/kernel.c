#include "host/signal/kernel.h"

#include "common/macros.h"
#include "host/signal/bpf.h"
#include "raw_syscall.h"
#include "wire/host_calls.h"

#include <errno.h>

struct kernel_access kernel_access;

bool kernel_allows(long number, const long arguments[6])
{
    for (uint64_t rest = kernel_access.forbidden_calls; rest; rest &= rest - 1) {
        size_t index = __builtin_ctzll(rest);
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
    if (UNLIKELY(kernel_access.forbidden_calls || kernel_access.filters) &&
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
    /* With some clock sources the vDSO makes the system call itself, which a filter may forbid. */
    struct timespec now;
    if (kernel_access.vdso_clock_gettime && !kernel_access.filters &&
        kernel_access.vdso_clock_gettime(CLOCK_MONOTONIC, &now) == 0)
        return now.tv_sec * NS_PER_S + now.tv_nsec;
    return kernel_clock_ns(CLOCK_MONOTONIC);
}

uint64_t kernel_change_mask(int how, uint64_t mask)
{
    uint64_t old = 0;
    kernel_call(SYS_rt_sigprocmask, how, &mask, &old, sizeof mask);
    return old;
}
