#include "host/signal/switch_watch.h"

#include "common/macros.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"

#include <stdatomic.h>
#include <sys/resource.h>

enum {
    TICKS_BETWEEN_READINGS = 8,
    /* Above a loop that wakes by the clock every millisecond, which timers would misjudge. */
    CALM_SWITCHES_PER_S = 1500,
    RESTLESS_SWITCHES_PER_S = 2500,
    /* A process may switch this many times more often, so that a few such loops keep their events.
     */
    PROCESS_ALLOWANCE = 4,
    LONGEST_PAUSE_S = 16,
};

/* A thread of a large pool would take many seconds to gather its ticks. */
#define TIME_BETWEEN_READINGS_NS (250 * NS_PER_MS)
/* With less CPU time than this between switches, the event can add a tenth to a thread's cost. */
#define SHORT_BURST_NS (100 * NS_PER_US)

/* The sum of all threads' readings. The kernel's own sum takes a walk over every thread. */
static _Atomic int64_t process_switches;

static struct switch_reading take_reading(const struct switch_reading *last, int64_t ticked_ns)
{
    struct rusage usage;
    bool is_known = kernel_call(SYS_getrusage, RUSAGE_THREAD, &usage) == 0;
    int64_t switches = is_known ? usage.ru_nvcsw + usage.ru_nivcsw : 0;
    int64_t added = last->time_ns ? MAX(switches - last->switches, 0) : 0;
    return (struct switch_reading){monotonic_ns(),
                                   kernel_clock_ns(thread_clock_id(0, THREAD_EXACT)), ticked_ns,
                                   switches, atomic_fetch_add(&process_switches, added) + added};
}

static bool is_reading_due(const struct switch_reading *last, int64_t ticked_ns)
{
    return !last->time_ns ||
           ticked_ns - last->ticked_ns >= TICKS_BETWEEN_READINGS * channel.tick_ns ||
           monotonic_ns() - last->time_ns >= TIME_BETWEEN_READINGS_NS;
}

/* Each thread of a pool switches seldom, so one that runs in short bursts answers for all. */
static int64_t switches_a_second(const struct switch_reading *last,
                                 const struct switch_reading *now)
{
    int64_t switches = now->switches - last->switches;
    if (now->cpu_ns - last->cpu_ns < switches * SHORT_BURST_NS)
        switches =
            MAX(switches, (now->process_switches - last->process_switches) / PROCESS_ALLOWANCE);
    return switches * NS_PER_S / (now->time_ns - last->time_ns);
}

/* 0 seconds asks for the event back. */
static bool set_pause(uint32_t thread_id, uint16_t seconds)
{
    struct record record = {.type = RECORD_PERF_PAUSE, .flags = seconds, .id = thread_id};
    return channel_send(&record, sizeof record, NULL);
}

void switch_watch_check(struct switch_watch *watch, struct meter *meter, uint32_t thread_id)
{
    struct switch_reading last = watch->last;
    int64_t ticked_ns = meter->last_user_ns + meter->last_kernel_ns;
    if ((!meter->has_perf && !watch->pause_s) || !is_reading_due(&last, ticked_ns))
        return;
    struct switch_reading now = watch->last = take_reading(&last, ticked_ns);
    if (last.time_ns <= 0 || now.time_ns <= last.time_ns)
        return;
    int64_t switches_per_s = switches_a_second(&last, &now);
    /* Ticks that meet a thread more often than chance would are in step with it. */
    bool is_in_step = 2 * (now.ticked_ns - last.ticked_ns) > 3 * (now.cpu_ns - last.cpu_ns);

    if (switches_per_s < CALM_SWITCHES_PER_S) {
        if (watch->pause_s && (meter->has_perf || set_pause(thread_id, 0)))
            meter->ignores_perf_until_ns = watch->pause_s = 0;
    } else if (switches_per_s > RESTLESS_SWITCHES_PER_S && meter->has_perf && !is_in_step) {
        /* A pause ends by itself, for a thread that goes on to wake only between ticks. It must
         * outlast the wait for the next reading. */
        int64_t least_s = 1 + 8 * (now.time_ns - last.time_ns) / NS_PER_S;
        watch->pause_s = MIN(MAX(2 * watch->pause_s, least_s), LONGEST_PAUSE_S);
        if (set_pause(thread_id, watch->pause_s))
            meter->ignores_perf_until_ns = now.time_ns + watch->pause_s * NS_PER_S / 2;
    }
}
