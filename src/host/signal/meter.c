#include "host/signal/meter.h"

#include "common/budget.h"
#include "common/macros.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"

#define REPORT_EVERY_NS (20 * NS_PER_MS)
#define EVERY_TICK_NS (10 * NS_PER_US)

enum { MOST_TICKS_MISSED_BY_CHANCE = 16 };

bool timer_set_period(int timer, int64_t period_ns)
{
    struct itimerspec setting = {{period_ns / NS_PER_S, period_ns % NS_PER_S}, {0, 1}};
    return kernel_call(SYS_timer_settime, timer, 0, &setting) == 0;
}

static void read_ticked_clocks(uint32_t tid, int64_t *user_ns, int64_t *kernel_ns)
{
    int64_t total_ns = kernel_clock_ns(thread_clock_id(tid, THREAD_TICKED));
    *user_ns = kernel_clock_ns(thread_clock_id(tid, THREAD_TICKED_USER));
    *kernel_ns = total_ns - *user_ns;
}

void meter_start(struct meter *meter, uint32_t tid, bool is_new)
{
    *meter = (struct meter){0};
    meter->start_ns = meter->excluded_ns = meter->last_cpu_ns =
        kernel_clock_ns(thread_clock_id(tid, THREAD_EXACT));
    if (!is_new)
        read_ticked_clocks(tid, &meter->last_user_ns, &meter->last_kernel_ns);
}

int64_t meter_read(const struct meter *meter)
{
    return MAX(kernel_clock_ns(thread_clock_id(0, THREAD_EXACT)) - meter->excluded_ns, 0);
}

static int64_t unaccounted(const struct meter *meter)
{
    return MAX(meter_read(meter) - meter->accounted_ns, 0);
}

static int64_t timer_period_ns(const struct meter *meter)
{
    return MAX(rate_interval_ns(channel.interval_ns, meter->timer_level), channel.tick_ns);
}

/* Whether scheduler ticks have charged the thread more than they can between two signals of its
 * timer. The signal was then blocked, or went to another handler. The process-wide timer, though,
 * may well pass a thread over. */
static bool has_missed_ticks(const struct meter *meter, int64_t ticked_ns)
{
    int64_t period_ns = meter->has_perf ? 0 : timer_period_ns(meter);
    return host_signals.tick != SIGPROF && ticked_ns > period_ns + 2 * channel.tick_ns;
}

int64_t meter_read_at_end(const struct meter *meter, bool has_timer)
{
    int64_t cpu_ns = meter_read(meter), seen_ns = meter->accounted_ns + meter->deferred_ns;
    bool is_unseen = !has_timer && !meter->has_perf && host_signals.tick != SIGPROF;
    if (!is_unseen && has_missed_ticks(meter, cpu_ns - seen_ns))
        is_unseen = has_missed_ticks(meter, kernel_clock_ns(thread_clock_id(0, THREAD_TICKED)) -
                                                meter->last_user_ns - meter->last_kernel_ns);
    return is_unseen && channel.takes_ticks ? MIN(cpu_ns, seen_ns) : cpu_ns;
}

int64_t meter_exclude(struct meter *meter)
{
    int64_t unaccounted_ns = unaccounted(meter);
    meter->excluded_ns += unaccounted_ns;
    meter->deferred_ns = 0;
    return unaccounted_ns;
}

void meter_skip(struct meter *meter, int64_t ns)
{
    meter->excluded_ns += ns;
    meter->last_cpu_ns += ns;
    read_ticked_clocks(0, &meter->last_user_ns, &meter->last_kernel_ns);
}

/* A short thread keeps the full rate, or its samples would all fall at the same few moments. */
static uint32_t wanted_level(const struct meter *meter)
{
    enum { LEAST_INTERVALS = 8 };
    uint32_t level = MIN(channel.ring.control->rate_level, RATE_LEVELS - 1);
    while (level && meter->start_ns + meter->accounted_ns <
                        LEAST_INTERVALS * rate_interval_ns(channel.interval_ns, level))
        level--;
    return level;
}

/* The time of day is cheaper to read, but also passes while the thread is preempted. So it only
 * tells when the thread's own clock is worth reading. */
struct sample_start meter_begin_sample(const struct meter *meter)
{
    return (struct sample_start){
        monotonic_ns(), meter->is_costly ? kernel_clock_ns(thread_clock_id(0, THREAD_EXACT)) : 0};
}

/* The stride shrinks slowly. If it followed each sample's cost, the time after a deep stack would
 * go to the shallow one that comes next, and none the other way. */
void meter_end_sample(struct meter *meter, struct sample_start start, int64_t weight_ns)
{
    enum { CREDIT_NS = 4 * NS_PER_MS }; /* for the first samples, when nothing is cached yet */
    enum { SHRINK_DIVISOR = 16 };
    int ratio =
        channel.has_chosen_interval ? CHOSEN_INTERVAL_RATIO : rate_level(wanted_level(meter)).ratio;
    int64_t cost_ns =
        start.cpu_ns > 0 ? kernel_clock_ns(thread_clock_id(0, THREAD_EXACT)) - start.cpu_ns : 0;
    meter->stride_ns -= howmany(meter->stride_ns, SHRINK_DIVISOR);
    if (budget_spend(&meter->budget, cost_ns, weight_ns, ratio, CREDIT_NS))
        meter->stride_ns = MAX(meter->stride_ns, cost_ns * ratio);
    meter->is_costly = meter->budget.spent_ns || meter->stride_ns > channel.interval_ns ||
                       (monotonic_ns() - start.time_ns) * ratio > weight_ns;
}

void meter_follow_rate(struct meter *meter, uint32_t thread_id)
{
    struct record record = {
        .type = RECORD_PERF_LEVEL, .flags = wanted_level(meter), .id = thread_id};
    if (UNLIKELY(record.flags > meter->asked_level) && channel_send(&record, sizeof record, NULL))
        meter->asked_level = record.flags;
}

static struct weight weigh_perf_tick(struct meter *meter, int64_t interval_ns, int timer)
{
    if (UNLIKELY(meter->ignores_perf_until_ns) && monotonic_ns() < meter->ignores_perf_until_ns)
        return (struct weight){0};
    meter->ignores_perf_until_ns = 0;
    meter->stayed_in_kernel = false;
    if (!meter->has_perf) {
        meter->has_perf = true;
        /* Kernel time must be seen at the very tick that is charged with it. */
        timer_set_period(timer, EVERY_TICK_NS);
        /* The timer has stood for this interval too, but nothing will for the last half. */
        return (struct weight){interval_ns / 2, meter_read(meter), true};
    }
    bool report = meter->accounted_ns + interval_ns - meter->reported_ns >= REPORT_EVERY_NS;
    return (struct weight){interval_ns, report ? meter_read(meter) : 0, true};
}

static struct weight weigh_timer_tick(struct meter *meter, int timer)
{
    int64_t user_ns, kernel_ns;
    read_ticked_clocks(0, &user_ns, &kernel_ns);
    int64_t new_user_ns = user_ns - meter->last_user_ns;
    int64_t new_kernel_ns = MAX(kernel_ns - meter->last_kernel_ns, 0);
    meter->last_user_ns = user_ns;
    meter->last_kernel_ns += new_kernel_ns;

    if (meter->has_perf && channel.ring.control->uses_perf && !meter->ignores_perf_until_ns) {
        if (has_missed_ticks(meter, new_user_ns)) {
            meter->excluded_ns +=
                MIN(MAX(unaccounted(meter) - meter->deferred_ns, 0), new_user_ns + new_kernel_ns);
            return (struct weight){0};
        }
        /* Perf ticks see only user mode. */
        bool exact = meter->stayed_in_kernel &&
                     rate_interval_ns(channel.interval_ns, meter->asked_level) < channel.tick_ns;
        meter->stayed_in_kernel = new_kernel_ns > 0;
        return (struct weight){new_kernel_ns, 0, exact};
    }
    int64_t period_ns = timer_period_ns(meter);
    int64_t cpu_ns = kernel_clock_ns(thread_clock_id(0, THREAD_EXACT));
    int64_t spent_ns =
        meter->has_perf ? MIN(cpu_ns - meter->last_cpu_ns, unaccounted(meter) - meter->deferred_ns)
                        : cpu_ns - meter->last_cpu_ns;
    bool was_blocked = has_missed_ticks(meter, MIN(new_user_ns, spent_ns));
    meter->last_cpu_ns = cpu_ns;

    uint32_t level = host_signals.tick == SIGPROF ? 0 : wanted_level(meter);
    if (meter->has_perf || level > meter->timer_level) {
        meter->has_timer_tick &= !meter->has_perf;
        meter->has_perf = false;
        meter->timer_level = level;
        timer_set_period(timer, rate_interval_ns(channel.interval_ns, level));
    }
    if (cpu_ns < 0)
        return (struct weight){period_ns, 0, false};
    if (was_blocked) { /* so this stack spent none of that time */
        meter->excluded_ns += spent_ns;
        return (struct weight){0};
    }
    /* A thread that runs only between scheduler ticks may go unseen far longer than by chance. */
    int64_t unseen_ns = spent_ns - new_user_ns - new_kernel_ns;
    if (unseen_ns > period_ns + MOST_TICKS_MISSED_BY_CHANCE * channel.tick_ns) {
        meter->excluded_ns += unseen_ns;
        spent_ns -= unseen_ns;
    }

    /* The first tick also stands for the time after the last, and for threads that meet none. */
    if (!meter->has_timer_tick)
        spent_ns = MAX((channel.tick_ns + period_ns) / 2, new_kernel_ns);
    meter->has_timer_tick = true;
    return (struct weight){spent_ns, MAX(cpu_ns - meter->excluded_ns, 0), false};
}

struct weight meter_weigh(struct meter *meter, struct tick tick, int timer)
{
    if (!tick.is_perf)
        return weigh_timer_tick(meter, timer);
    return weigh_perf_tick(meter, rate_perf_period_ns(channel.interval_ns, tick.level), timer);
}
