#include "trace/timers.h"

#include "common/macros.h"
#include "util/proc.h"
#include "wire/host_calls.h"
#include "wire/records.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TIMER_VALUE = 0x6b636977 };

bool timer_has_sent(const siginfo_t *info)
{
    return info->si_signo == SPARE_SIGNAL && info->si_code == SI_TIMER &&
           info->si_value.sival_int == TIMER_VALUE;
}

static long own_filters = -1; /* or stays so, if they forbid timers */

static void examine_own_filters(void)
{
    if (!seccomp_is_active() || call_is_survivable((struct host_call){SYS_timer_create, 0}))
        own_filters = proc_status_number(getpid(), "Seccomp_filters", 0, 0);
}

/* A filter cannot be read without root. As many as we have are taken to be ours, as in a container.
 */
bool timers_are_allowed(pid_t tid)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, examine_own_filters);
    long filters = proc_status_number(tid, "Seccomp_filters", 0, 0);
    return filters ? filters == own_filters : proc_status_number(tid, "Seccomp", 0, 0) == 0;
}

bool timers_prepare(struct errand *errand)
{
    uint64_t action[4] = {0}, size = sizeof(uint64_t);
    if (errand_call(errand, SYS_rt_sigaction,
                    (uint64_t[ERRAND_ARGUMENTS]){SPARE_SIGNAL, 0, errand->scratch, size}, action,
                    sizeof action) < 0)
        return false;
    if ((errand->is_32_bit ? (uint32_t)action[0] : action[0]) != (uintptr_t)SIG_DFL)
        return true;
    action[0] = (uintptr_t)SIG_IGN;
    return errand_call(errand, SYS_rt_sigaction,
                       (uint64_t[ERRAND_ARGUMENTS]){SPARE_SIGNAL, errand->scratch, 0, size}, action,
                       sizeof action) == 0;
}

int timers_start(struct errand *errand, pid_t own_tid, int64_t period_ns)
{
    enum { THREAD_CPU_CLOCK = 6 };
    /* The kernel's struct sigevent starts with a value as long as a pointer. */
    struct {
        int event[16], timer, unused;
    } request = {.event = {TIMER_VALUE}};
    memcpy(&request.event[errand->is_32_bit ? 1 : 2],
           (int[]){SPARE_SIGNAL, SIGEV_THREAD_ID, own_tid}, 3 * sizeof(int));
    uint64_t clock = ~(uint32_t)own_tid << 3 | THREAD_CPU_CLOCK, at = errand->scratch;
    if (errand_call(errand, SYS_timer_create,
                    (uint64_t[ERRAND_ARGUMENTS]){clock, at, at + sizeof request.event}, &request,
                    sizeof request) < 0)
        return -1;
    timers_set(errand, request.timer, period_ns);
    return request.timer;
}

void timers_set(struct errand *errand, int timer, int64_t period_ns)
{
    /* It first expires at once, so that a short thread is sampled at any tick that it meets. */
    struct itimerspec setting = {{period_ns / NS_PER_S, period_ns % NS_PER_S}, {0, NS_PER_US * 20}};
    errand_call(errand, SYS_timer_settime, (uint64_t[ERRAND_ARGUMENTS]){timer, 0, errand->scratch},
                &setting, sizeof setting);
}

void timers_delete(struct errand *errand, int timer)
{
    errand_call(errand, SYS_timer_delete, (uint64_t[ERRAND_ARGUMENTS]){timer}, NULL, 0);
}
