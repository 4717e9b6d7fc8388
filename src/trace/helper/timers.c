#include "trace/helper/timers.h"

#include "common/macros.h"
#include "ptrace/borrow.h"
#include "ptrace/filters.h"

#include <sys/ptrace.h>

enum { TIMER_VALUE = 0x6b636977 };
enum { MAX_REFUSALS = 100 };

/* A stop costs a thread up to 0.2 ms. Once a thread has had this many, its ticks are made rarer. */
enum { FREQUENT_TICKS = 1250 };
#define RARE_PERIOD_NS (11 * NS_PER_MS)

static bool is_tick(const siginfo_t *info)
{
    return info->si_signo == SPARE_SIGNAL && info->si_code == SI_TIMER &&
           info->si_value.sival_int == TIMER_VALUE;
}

bool timers_have_waiting_tick(const struct traced_thread *thread)
{
    siginfo_t info;
    struct __ptrace_peeksiginfo_args first = {0, 0, 1};
    return thread->timer != NO_TIMER &&
           ptrace(PTRACE_PEEKSIGINFO, thread->tracee.tid, &first, &info) > 0 && is_tick(&info);
}

void timers_find_spent(struct traced_process *process)
{
    char line[128], signal_line[64];
    FILE *list = proc_open_stream(process->pid, "timers");
    if (!list)
        return;
    snprintf(signal_line, sizeof signal_line, "signal: %d/%016x\n", SPARE_SIGNAL, TIMER_VALUE);
    process->spent_timers.count = 0;
    for (int id = NO_TIMER; fgets(line, sizeof line, list);) {
        if (strncmp(line, "ID:", strlen("ID:")) == 0)
            id = (int)strtol(line + strlen("ID:"), NULL, 10);
        else if (strcmp(line, signal_line) == 0)
            vector_push(&process->spent_timers, id);
    }
    fclose(list);
}

bool timers_have_ticked(struct traced_process *process, struct traced_thread *thread, int status)
{
    siginfo_t info;
    if (status != SPARE_SIGNAL || ptrace(PTRACE_GETSIGINFO, thread->tracee.tid, 0, &info) < 0 ||
        !is_tick(&info))
        return false;
    process->has_ticked = true;
    if (++thread->ticks == FREQUENT_TICKS && process->interval_ns < RARE_PERIOD_NS)
        vector_push(&process->unarmed, thread->tracee.tid);
    return true;
}

void timers_spend(struct traced_process *process, struct traced_thread *thread)
{
    if (thread->timer != NO_TIMER)
        vector_push(&process->spent_timers, thread->timer);
    thread->timer = NO_TIMER;
}

static int spend_one(void **slot, void *process)
{
    timers_spend(process, *slot);
    return 1;
}

void timers_spend_all(struct traced_process *process)
{
    htab_traverse_noresize(process->threads, spend_one, process);
}

bool timers_need_update(const struct traced_process *process)
{
    return process->unarmed.count || process->asked_state != TRACER_RUNNING;
}

/* The tick is ignored unless the C library handles it, so that one does no harm once the tracer has
 * gone. A tracer sees even a signal that is ignored. Each such call also discards the ticks that
 * wait behind a mask. */
static bool ignore_ticks(struct borrowed_thread *borrowed)
{
    uint64_t action[4] = {0}, mask_size = sizeof(uint64_t);
    struct system_call get = {SYS_rt_sigaction,
                              .arguments = {SPARE_SIGNAL, 0, BORROWED_BYTES, mask_size}};
    struct system_call set = {SYS_rt_sigaction,
                              .arguments = {SPARE_SIGNAL, BORROWED_BYTES, 0, mask_size}};
    if (borrow_system_call(borrowed, get, action, sizeof action) < 0)
        return false;
    bool is_32_bit = borrowed->detour.tracee->is_32_bit;
    uint64_t handler = is_32_bit ? (uint32_t)action[0] : action[0];
    if (handler != (uintptr_t)SIG_DFL && handler != (uintptr_t)SIG_IGN)
        return true;
    action[0] = (uintptr_t)SIG_IGN;
    return borrow_system_call(borrowed, set, action, sizeof action) == 0;
}

static void set_timer(struct borrowed_thread *borrowed, int timer, int64_t period_ns)
{
    /* It first expires at once, so that a short thread is sampled at any tick that it meets. */
    struct itimerspec setting = {{period_ns / NS_PER_S, period_ns % NS_PER_S}, {0, NS_PER_US * 20}};
    struct system_call call = {SYS_timer_settime, .arguments = {timer, 0, BORROWED_BYTES}};
    borrow_system_call(borrowed, call, &setting, sizeof setting);
}

/* own_tid is the thread's in its own pid namespace. */
static int start_timer(struct borrowed_thread *borrowed, pid_t own_tid, int64_t period_ns)
{
    enum { THREAD_CPU_CLOCK = 6 };
    /* The kernel's struct sigevent starts with a value as long as a pointer. */
    struct {
        int event[16], timer, unused;
    } request = {.event = {TIMER_VALUE}};
    memcpy(&request.event[borrowed->detour.tracee->is_32_bit ? 1 : 2],
           (int[]){SPARE_SIGNAL, SIGEV_THREAD_ID, own_tid}, 3 * sizeof(int));
    struct system_call call = {
        SYS_timer_create, .arguments = {~(uint32_t)own_tid << 3 | THREAD_CPU_CLOCK, BORROWED_BYTES,
                                        BORROWED_BYTES + sizeof request.event}};
    if (!own_tid || borrow_system_call(borrowed, call, &request, sizeof request) < 0)
        return NO_TIMER;
    set_timer(borrowed, request.timer, period_ns);
    return request.timer;
}

/* Returns whether any thread has got a timer. */
static bool arm_threads(struct traced_process *process, struct borrowed_thread *borrowed)
{
    bool has_armed = false;
    process->ignores_ticks = process->ignores_ticks || ignore_ticks(borrowed);
    vector_each (tid, &process->unarmed) {
        struct traced_thread *thread = htab_find(process->threads, tid);
        if (thread && thread->timer != NO_TIMER && thread->ticks >= FREQUENT_TICKS)
            set_timer(borrowed, thread->timer, RARE_PERIOD_NS);
        if (!thread || thread->timer != NO_TIMER || !process->ignores_ticks)
            continue;
        pid_t own_tid = process->has_own_pids ? proc_own_pid(*tid) : *tid;
        thread->timer = start_timer(borrowed, own_tid, process->interval_ns);
        thread->start_cpu_ns = thread_cpu_ns(thread);
        has_armed |= thread->timer != NO_TIMER;
    }
    if (!borrowed->detour.has_failed)
        process->unarmed.count = 0;
    return has_armed;
}

/* The work is left for another stop, at which a goroutine's stack may have more room. */
static enum tracer_state try_later(struct traced_process *process, struct traced_thread *thread)
{
    thread->refusals++;
    return ++process->refusals < MAX_REFUSALS ? TRACER_RUNNING : TRACER_REFUSED;
}

enum tracer_state timers_update(struct traced_process *process, struct traced_thread *thread)
{
    struct borrowed_thread borrowed;
    enum tracer_state state = process->asked_state;
    if (!filters_allow_detours(thread->tracee.tid))
        return TRACER_REFUSED;
    if (!borrow_begin(&borrowed, &thread->tracee, 0))
        return try_later(process, thread);
    if (state != TRACER_RUNNING)
        timers_spend_all(process);
    else if (!arm_threads(process, &borrowed) && thread->timer == NO_TIMER)
        state = TRACER_REFUSED;
    if (borrowed.detour.has_failed)
        return status_stops_job(borrow_end(&borrowed)) ? TRACER_SAW_STOP
                                                       : try_later(process, thread);
    process->refusals = 0;
    vector_each (timer, &process->spent_timers)
        borrow_system_call(&borrowed, (struct system_call){SYS_timer_delete, .arguments = {*timer}},
                           NULL, 0);
    process->spent_timers.count = 0;
    if (state != TRACER_RUNNING && (process->begins_at_exec || process->blocked_looks))
        ignore_ticks(&borrowed);
    return status_stops_job(borrow_end(&borrowed)) ? TRACER_SAW_STOP : state;
}
