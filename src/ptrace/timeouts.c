/* Calls that are given a time to wait, and would start it again if they were simply made again. */
#include "ptrace/plan.h"

#include "util/clock.h"
#include "util/proc.h"

#include <linux/futex.h>

#ifndef SYS_io_uring_enter /* before glibc 2.29 */
#define SYS_io_pgetevents 333
#define SYS_io_uring_enter 426
#endif

enum { IN_MILLISECONDS = true };

static const struct timed_call {
    long number;
    int timeout; /* the index of that argument */
    bool is_in_milliseconds;
} timed_calls[] = {
#ifdef SYS_poll
    {SYS_poll, 2, IN_MILLISECONDS},
    {SYS_epoll_wait, 3, IN_MILLISECONDS},
#endif
    {SYS_epoll_pwait, 3, IN_MILLISECONDS},
    {SYS_epoll_pwait2, 3, false},
    {SYS_rt_sigtimedwait, 2, false},
    {SYS_semtimedop, 3, false},
    {SYS_io_getevents, 4, false},
    {SYS_io_pgetevents, 4, false},
    {SYS_nanosleep, 0, false},
    {SYS_clock_nanosleep, 2, false},
    {SYS_futex, 3, false},
};

static bool has_relative_timeout(const struct system_call *call)
{
    int first = (int)call->arguments[0], second = (int)call->arguments[1];
    if (call->number == SYS_clock_nanosleep)
        return !(second & TIMER_ABSTIME) && first >= 0 && first != CLOCK_PROCESS_CPUTIME_ID;
    return call->number != SYS_futex || (second & FUTEX_CMD_MASK) == FUTEX_WAIT;
}

/* Returns -1 for none, and for one so long that starting it again makes no difference. */
static int64_t read_time_ns(const struct plan *plan, uint64_t address)
{
    const struct tracee *tracee = plan->detour.tracee;
    int64_t time[2] = {-1, 0};
    if (address && plan->call.has_32_bit_times)
        for (size_t i = 0; i < 2; i++)
            time[i] = (int64_t)tracee_word(tracee, address, i);
    else if (address)
        proc_read_memory(tracee->tid, address, time, sizeof time);
    return time[0] < 0 || time[0] > INT32_MAX ? -1 : time[0] * NS_PER_S + (uint32_t)time[1];
}

static void plan_timed_call(struct plan *plan, const struct timed_call *timed)
{
    struct system_call call = plan->call;
    uint64_t *timeout = &call.arguments[timed->timeout];
    /* A sleep tells what is left of it, and often writes that over the time that it was given. */
    bool tells_rest =
        (call.number == SYS_nanosleep || call.number == SYS_clock_nanosleep) && timeout[1];
    int64_t timeout_ns = timed->is_in_milliseconds ? (int)*timeout * NS_PER_MS
                                                   : read_time_ns(plan, timeout[tells_rest]);
    if (timeout_ns < 0)
        return;
    if (tells_rest)
        plan->sleep = NULL;
    int64_t remaining_ns = plan_remaining_ns(plan, timeout_ns);
    *timeout = timed->is_in_milliseconds ? (uint64_t)howmany(remaining_ns, NS_PER_MS)
                                         : plan_push_time(plan, remaining_ns);
    plan_add(plan, call, LAST_STEP);
}

/* Once it has submitted anything, io_uring_enter returns that count however its wait ends. Waiting
 * again takes no time if the completions are there. */
static void plan_io_uring(struct plan *plan)
{
    enum { TO_SUBMIT = 1, FLAGS = 3, EXTRA = 4 };
    enum { WAITS = 1, HAS_EXTRA = 8, IS_ABSOLUTE = 32, EXTRA_IS_REGISTERED = 64 };
    struct system_call call = plan->call;
    uint64_t flags = call.arguments[FLAGS];
    struct {
        uint64_t mask, sizes, time;
    } extra = {0};
    if (!(flags & WAITS) || (plan->result > 0 && plan->result != (int)call.arguments[TO_SUBMIT]))
        return;
    call.arguments[TO_SUBMIT] = 0;
    if ((flags & (HAS_EXTRA | IS_ABSOLUTE | EXTRA_IS_REGISTERED)) == HAS_EXTRA)
        proc_read_memory(plan->detour.tracee->tid, call.arguments[EXTRA], &extra, sizeof extra);
    int64_t timeout_ns = read_time_ns(plan, extra.time);
    if (timeout_ns >= 0) {
        extra.time = plan_push_time(plan, plan_remaining_ns(plan, timeout_ns));
        call.arguments[EXTRA] = detour_push(&plan->detour, &extra, sizeof extra);
    }
    plan_add(plan, call, LAST_STEP);
}

void plan_timeout(struct plan *plan)
{
    if (plan->call.number == SYS_io_uring_enter)
        plan_io_uring(plan);
    for (size_t i = 0; plan->result < 0 && i < COUNT_OF(timed_calls); i++)
        if (timed_calls[i].number == plan->call.number && has_relative_timeout(&plan->call))
            plan_timed_call(plan, &timed_calls[i]);
}
