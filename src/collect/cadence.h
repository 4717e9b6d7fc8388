/* How long the collector waits between two looks at the rings. Most of a quiet recording's cost is
 * waking up, so the collector backs off when it can. */
#ifndef WICK_COLLECT_CADENCE_H
#define WICK_COLLECT_CADENCE_H

#include "collect/rate.h"

enum { SHORTEST_WAIT_MS = 1 };

struct cadence {
    int wait_ms;
    uint64_t samples; /* the rate's count at the last look */
    bool is_idle;     /* hardly any samples came since the look before */
    struct budget arrivals;
    int64_t arrival_ns; /* of the last process that joined */
    bool is_crowded;    /* by processes, at that time */
};

/* What the last look found. */
struct look {
    double fullest; /* the share of a ring */
    bool has_thread_for_perf, expects_launch;
    bool is_calm; /* nothing but ticks can come that a host would not wake us for */
};

void cadence_adapt(struct cadence *cadence, const struct rate *rate, struct look look);

/* A process wakes the collector when it connects, speaks and ends. Where hundreds join a second,
 * the collector rather hears nothing for a moment, and then serves all. The second function returns
 * for how long, or 0. */
void cadence_count_arrival(struct cadence *cadence, int64_t now_ns);
int cadence_deaf_ms(const struct cadence *cadence, int64_t now_ns);

/* Whether the wait is so long that a host must wake the collector for what cannot wait. */
bool cadence_has_backed_off(const struct cadence *cadence);

#endif
