/* The scheduler ticks at which a thread's timer last met it. A loop that is paced by the clock is
 * met at every so many ticks, whatever else wakes its thread in between. */
#ifndef WICK_COLLECT_TICK_LOG_H
#define WICK_COLLECT_TICK_LOG_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { LOGGED_TICKS = 128, LONGEST_TICK_CYCLE = 50 };

/* All zero is an empty log. */
struct tick_log {
    uint64_t count;
    uint32_t numbers[LOGGED_TICKS];
};

static inline void tick_log_add(struct tick_log *log, int64_t time_ns, int64_t tick_ns)
{
    log->numbers[log->count++ % LOGGED_TICKS] = (uint32_t)(time_ns / tick_ns);
}

/* Chernoff's bound on the surprise, in nats, at so many wins where each had that chance. */
static inline double surprise_at(double wins, double losses, double chance)
{
    double games = wins + losses;
    if (wins <= chance * games)
        return 0;
    return wins * log(wins / games / chance) +
           (losses ? losses * log(losses / games / (1 - chance)) : 0);
}

/* Whether one tick of some cycle meets the thread far more often than the next tick does. An uneven
 * spread alone proves nothing, since the timer of an evenly busy thread also expires in a cycle.
 * But such a timer waits for a tick that finds the thread running, so from one tick to the next the
 * count can fall only by the share of the time that the thread is busy. */
static inline bool tick_log_is_in_step(const struct tick_log *ticks, double busy_share)
{
    const double convincing_odds = 1e8;
    uint64_t count = ticks->count < LOGGED_TICKS ? ticks->count : LOGGED_TICKS;
    for (uint32_t cycle = 2; cycle <= LONGEST_TICK_CYCLE; cycle++) {
        int met[LONGEST_TICK_CYCLE] = {0};
        for (uint64_t i = 0; i < count; i++)
            met[ticks->numbers[i] % cycle]++;
        for (uint32_t at = 0; at < cycle; at++)
            if (surprise_at(met[at], met[(at + 1) % cycle], 1 / (2 - busy_share)) >=
                log(convincing_odds))
                return true;
    }
    return false;
}

#endif
