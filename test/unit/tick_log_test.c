#include "suite.h"

#include "collect/tick_log.h"

#include <stdlib.h>

const char suite_name[] = "tick_log";

enum { TICK_US = 4000, STEP_US = 50, LOOK_US = 400000 };

struct load {
    int period_us, turn_us; /* of a loop that is paced by the clock, if any */
    int gap_us, burst_us;   /* the means of other work, which comes at random */
    int interval_us;
};

static bool is_ever_in_step(unsigned short *seed, struct load load, int seconds)
{
    struct tick_log ticks = {0};
    double next_burst_us = 0, backlog_us = 0;
    int64_t cpu_us = 0, looked_cpu_us = 0, expiry_us = 0;
    for (int64_t us = STEP_US; us <= seconds * INT64_C(1000000); us += STEP_US) {
        if (load.period_us && (us + load.turn_us / 2) % load.period_us < STEP_US)
            backlog_us += load.turn_us;
        while (next_burst_us < (double)us) {
            backlog_us += load.burst_us;
            next_burst_us -= load.gap_us * log(1 - erand48(seed));
        }
        if (backlog_us > 0) {
            backlog_us -= STEP_US;
            cpu_us += STEP_US;
            if (us % TICK_US == 0 && cpu_us >= expiry_us) {
                tick_log_add(&ticks, us, TICK_US);
                expiry_us = (cpu_us / load.interval_us + 1) * load.interval_us;
            }
        }
        if (us % LOOK_US == 0) {
            if (tick_log_is_in_step(&ticks, (double)(cpu_us - looked_cpu_us) / LOOK_US))
                return true;
            looked_cpu_us = cpu_us;
        }
    }
    return false;
}

START_TEST(a_loop_is_found_among_other_wakeups)
{
    static const struct load loads[] = {
        {8000, 500, 5000, 50, 997},       {10000, 1500, 2000, 200, 3900},
        {16667, 2000, 5000, 100, 3900},   {20000, 1500, 30000, 50, 19400},
        {20000, 6000, 10000, 1000, 9700}, {100000, 3000, 10000, 100, 997}};
    ck_assert(is_ever_in_step((unsigned short[3]){1}, loads[_i], 20));
}
END_TEST

START_TEST(random_work_is_not_in_step_however_evenly_its_timer_expires)
{
    static const int intervals_us[] = {997, 3900, 9700, 10000, 19400};
    static const int bursts_us[] = {50, 500, 3000, 12000};
    unsigned short seed[3] = {2};
    for (int i = 0; i < 4; i++)
        for (int percent = 5; percent < 100; percent += 15) {
            struct load load = {0, 0, bursts_us[i] * 100 / percent, bursts_us[i], intervals_us[_i]};
            ck_assert(!is_ever_in_step(seed, load, 30));
        }
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_loop_is_found_among_other_wakeups, 0, 6);
    tcase_add_loop_test(tests, random_work_is_not_in_step_however_evenly_its_timer_expires, 0, 5);
}
