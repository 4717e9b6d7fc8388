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
};

/* What the last look found. */
struct look {
    double fullest; /* the share of a ring */
    bool has_thread_for_perf, expects_launch;
    bool is_calm; /* nothing but ticks can come that a host would not wake us for */
};

void cadence_adapt(struct cadence *cadence, const struct rate *rate, struct look look);

/* Whether the wait is so long that a host must wake the collector for what cannot wait. */
bool cadence_has_backed_off(const struct cadence *cadence);

#endif
