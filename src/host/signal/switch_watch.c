#include "host/signal/switch_watch.h"

#include "common/macros.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"
#include "host/signal/thread.h"

#include <stdatomic.h>
#include <sys/resource.h>

enum {
    TICKS_BETWEEN_READINGS = 8,
    /* Above a loop that wakes by the clock every millisecond, which timers would misjudge. */
    CALM_SWITCHES_PER_S = 1500,
    RESTLESS_SWITCHES_PER_S = 2500,
    PROCESS_ALLOWANCE = RESTLESS_PROCESS_SWITCHES_PER_S / RESTLESS_SWITCHES_PER_S,
    LONGEST_PAUSE_S = 16,
    MOST_TICKS_MISSED = 4, /* in a row; by chance that happens to one thread in fifty */
};

/* A thread of a large pool would take many seconds to gather its ticks. */
#define TIME_BETWEEN_READINGS_NS (250 * NS_PER_MS)

/* Also sets how many of them were the thread's own waits, unless that pointer is NULL. */
static int64_t count_switches(int who, int64_t *waits)
{
    struct rusage usage;
    bool is_known = kernel_call(SYS_getrusage, who, &usage) == 0;
    if (waits)
        *waits = is_known ? usage.ru_nvcsw : 0;
    return is_known ? usage.ru_nvcsw + usage.ru_nivcsw : 0;
}

static struct {
    _Atomic int64_t due_ns, read_ns, switches, switches_per_s;
} process;

/* The kernel's sum takes a walk over every thread, so the more there are, the rarer it is read. */
static void follow_process(int64_t now_ns)
{
    enum { COST_RATIO = 500 };
    int64_t due_ns = process.due_ns;
    if (now_ns < due_ns ||
        !atomic_compare_exchange_strong(&process.due_ns, &due_ns, now_ns + NS_PER_S))
        return;
    int64_t cost_ns = -kernel_clock_ns(thread_clock_id(0, THREAD_EXACT));
    int64_t switches = count_switches(RUSAGE_SELF, NULL);
    cost_ns += kernel_clock_ns(thread_clock_id(0, THREAD_EXACT));
    int64_t added = switches - atomic_exchange(&process.switches, switches);
    int64_t span_ns = now_ns - atomic_exchange(&process.read_ns, now_ns);
    process.switches_per_s = MAX(added, 0) * NS_PER_S / MAX(span_ns, 1);
    process.due_ns = now_ns + MAX(cost_ns * COST_RATIO, TIME_BETWEEN_READINGS_NS / 2);
}

static bool is_reading_due(const struct switch_reading *last, int64_t now_ns, int64_t ticked_ns)
{
    return !last->time_ns ||
           ticked_ns - last->ticked_ns >= TICKS_BETWEEN_READINGS * channel.tick_ns ||
           now_ns - last->time_ns >= TIME_BETWEEN_READINGS_NS;
}

/* Each thread of a pool switches seldom, so one that runs in short bursts answers for all. One that
 * runs longer keeps its event when it is only preempted, which may be a neighbour's doing. */
static int64_t switches_a_second(const struct switch_reading *last,
                                 const struct switch_reading *now)
{
    int64_t switches = now->switches - last->switches;
    int64_t span_ns = now->time_ns - last->time_ns;
    if (now->cpu_ns - last->cpu_ns >= switches * SHORT_BURST_NS)
        return (now->waits - last->waits) * NS_PER_S / span_ns;
    return MAX(switches * NS_PER_S / span_ns, process.switches_per_s / PROCESS_ALLOWANCE);
}

/* Whether scheduler ticks meet the thread more often or more rarely than chance would. The tick
 * that has led to this reading is no evidence. */
static bool is_in_step(const struct switch_watch *watch, const struct switch_reading *last)
{
    const struct switch_reading *now = &watch->last;
    return 2 * (now->ticked_ns - last->ticked_ns - channel.tick_ns) >
               3 * (now->cpu_ns - last->cpu_ns) ||
           watch->unmet_ns > MOST_TICKS_MISSED * channel.tick_ns;
}

/* 0 seconds asks for the event back. */
static bool set_pause(uint32_t thread_id, uint16_t seconds)
{
    struct record record = {.type = RECORD_PERF_PAUSE, .flags = seconds, .id = thread_id};
    return channel_send(&record, sizeof record, NULL);
}

void switch_watch_check(struct switch_watch *watch, struct meter *meter, uint32_t thread_id,
                        struct tick tick)
{
    bool has_pool = thread_slots[PROCESS_ALLOWANCE];
    if ((!meter->has_perf && !watch->pause_s) || (tick.is_perf && !has_pool))
        return;
    struct switch_reading last = watch->last;
    int64_t now_ns = monotonic_ns(), ticked_ns = meter->last_user_ns + meter->last_kernel_ns;
    if (has_pool)
        follow_process(now_ns);
    /* A thread of a large pool meets few scheduler ticks, so there its perf ticks serve too. */
    bool is_in_restless_pool = process.switches_per_s > RESTLESS_PROCESS_SWITCHES_PER_S;
    if ((tick.is_perf && !is_in_restless_pool) || !is_reading_due(&last, now_ns, ticked_ns))
        return;
    int64_t waits, switches = count_switches(RUSAGE_THREAD, &waits);
    struct switch_reading now = watch->last = (struct switch_reading){
        now_ns, kernel_clock_ns(thread_clock_id(0, THREAD_EXACT)), ticked_ns, switches, waits};
    if (last.time_ns <= 0 || now.time_ns <= last.time_ns)
        return;
    watch->unmet_ns = ticked_ns > last.ticked_ns ? 0 : watch->unmet_ns + now.cpu_ns - last.cpu_ns;
    int64_t switches_per_s = switches_a_second(&last, &now);

    if (switches_per_s < CALM_SWITCHES_PER_S) {
        if (watch->pause_s &&
            ((meter->has_perf && !meter->ignores_perf_until_ns) || set_pause(thread_id, 0)))
            meter->ignores_perf_until_ns = watch->pause_s = 0;
    } else if (switches_per_s > RESTLESS_SWITCHES_PER_S && !is_in_step(watch, &last) &&
               now_ns >= meter->ignores_perf_until_ns - watch->pause_s * NS_PER_S / 2) {
        /* A pause ends by itself, for a thread that goes on to wake only between ticks. It must
         * outlast the wait for the next reading, which renews it in its second half. */
        int64_t least_s = 1 + 8 * (now.time_ns - last.time_ns) / NS_PER_S;
        watch->pause_s = MIN(MAX(2 * watch->pause_s, least_s), LONGEST_PAUSE_S);
        if (set_pause(thread_id, watch->pause_s))
            meter->ignores_perf_until_ns = now.time_ns + watch->pause_s * NS_PER_S;
    }
}
