/* How long the collector waits between two looks at the rings. Most of a quiet recording's cost is
 * waking up, so it dozes when it can. */
#ifndef WICK_COLLECT_CADENCE_H
#define WICK_COLLECT_CADENCE_H

#include "collect/rate.h"

enum { SHORTEST_WAIT_MS = 1 };

struct cadence {
    int wait_ms;
    uint64_t samples; /* the rate's count at the last look */
    bool is_idle;     /* hardly any came since the look before */
};

/* What the last look found. */
struct look {
    double fullest; /* the share of a ring */
    bool has_thread_for_perf, expects_launch;
    bool is_calm; /* nothing but ticks can come that a host would not wake us for */
};

void cadence_adapt(struct cadence *cadence, const struct rate *rate, struct look look);

bool cadence_dozes(const struct cadence *cadence);

#endif
