/* Tells a thread that wakes by the clock from one that wakes at random, by counts of its wake-ups.
 * Random counts also agree now and then, so the odds are kept over the thread's whole life. */
#ifndef WICK_COLLECT_STEADINESS_H
#define WICK_COLLECT_STEADINESS_H

#include <math.h>
#include <stdbool.h>

/* All zero is a thread of which nothing is known. */
struct steadiness {
    double wakeups_a_second; /* in the last span */
    double log_odds;         /* of a steady pace, against Poisson's law */
};

/* Adds a span of time. Returns whether the pace is now known to be steady. */
static inline bool steadiness_add(struct steadiness *steadiness, double wakeups, double seconds)
{
    /* On a busy machine a loop that is late skips its sleep. The floor on the odds lets a thread
     * become steady later on. */
    const double disturbed_share = 0.3, least_odds = 1e-6, convincing_odds = 200;
    double expected = steadiness->wakeups_a_second * seconds;
    steadiness->wakeups_a_second = wakeups / seconds;
    if (expected <= 0 || wakeups <= 0)
        return false;
    /* Either end of either span may fall just before or after a wake-up. */
    double steady_error = 0.8 + wakeups / 400, random_error = sqrt(wakeups + expected);
    double steady_z = (wakeups - expected) / steady_error;
    double random_z = (wakeups - expected) / random_error;
    double ratio =
        random_error / steady_error * exp(fmin(random_z * random_z - steady_z * steady_z, 0) / 2);
    steadiness->log_odds =
        fmax(steadiness->log_odds + log(disturbed_share + (1 - disturbed_share) * ratio),
             log(least_odds));
    return steadiness->log_odds >= log(convincing_odds);
}

#endif
