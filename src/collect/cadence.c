#include "collect/cadence.h"

#include "wire/ring.h"

enum { LAUNCH_WAIT_MS = 2, NEW_THREAD_WAIT_MS = 4, BRISK_WAIT_MS = 20, LONGEST_WAIT_MS = 500 };
enum { DEAF_MS = 4 };
enum { SAMPLES_PER_LOOK = 40 }; /* of each busy thread */

static int64_t longest_wait_ms(const struct cadence *cadence, const struct rate *rate, bool is_calm)
{
    int64_t interval_ns = rate_current_ns(rate);
    int64_t alert_ms =
        MIN(MAX(SAMPLES_PER_LOOK / 2 * interval_ns / NS_PER_MS, BRISK_WAIT_MS), ALERT_WAIT_MS);
    if (!is_calm)
        return alert_ms;
    /* The rings must hold it all if every CPU becomes busy, with young threads at the full rate. */
    int64_t cells =
        rate->samples ? (int64_t)(rate->bytes / rate->samples) / RING_CELL_BYTES + 1 : 1;
    int64_t room_ms = RING_CELLS_PER_CPU / cells * rate->own_interval_ns / NS_PER_MS;
    int64_t wanted_ms = cadence->is_idle && interval_ns > NS_PER_MS / 2
                            ? LONGEST_WAIT_MS
                            : SAMPLES_PER_LOOK * interval_ns / NS_PER_MS;
    return MAX(MIN(MIN(wanted_ms, room_ms), LONGEST_WAIT_MS), alert_ms);
}

void cadence_adapt(struct cadence *cadence, const struct rate *rate, struct look look)
{
    int wait_ms = cadence->wait_ms;
    cadence->is_idle = rate->samples - cadence->samples <= (uint64_t)wait_ms / BRISK_WAIT_MS;
    cadence->samples = rate->samples;

    if (look.fullest > 0.125)
        wait_ms /= 4;
    else if (look.fullest <= 0.03)
        wait_ms += wait_ms / (wait_ms < BRISK_WAIT_MS ? 8 : 2) + 1;
    if (look.has_thread_for_perf)
        wait_ms = MIN(wait_ms, NEW_THREAD_WAIT_MS);
    if (look.expects_launch)
        wait_ms = MIN(wait_ms, LAUNCH_WAIT_MS);
    cadence->wait_ms =
        (int)MIN(MAX(wait_ms, SHORTEST_WAIT_MS), longest_wait_ms(cadence, rate, look.is_calm));
}

void cadence_count_arrival(struct cadence *cadence, int64_t now_ns)
{
    enum { FREE_ARRIVALS = 100 };
    cadence->is_crowded =
        budget_spend(&cadence->arrivals, DEAF_MS * NS_PER_MS, now_ns - cadence->arrival_ns, 1,
                     FREE_ARRIVALS * DEAF_MS * NS_PER_MS);
    cadence->arrival_ns = now_ns;
}

int cadence_deaf_ms(const struct cadence *cadence, int64_t now_ns)
{
    return cadence->is_crowded && now_ns - cadence->arrival_ns < 2 * DEAF_MS * NS_PER_MS ? DEAF_MS
                                                                                         : 0;
}

bool cadence_has_backed_off(const struct cadence *cadence)
{
    return cadence->wait_ms > ALERT_WAIT_MS;
}
