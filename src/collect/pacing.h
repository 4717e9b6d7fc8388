/* Timers fire only at scheduler ticks, so they meet a loop that wakes by the clock at the same few
 * points again and again. This finds such threads, and names them in a note. */
#ifndef WICK_COLLECT_PACING_H
#define WICK_COLLECT_PACING_H

#include "collect/sources/sources.h"

/* A zeroed struct pacing is ready for use. */
struct pacing {
    htab_t threads; /* as they were at the last look */
    int64_t looked_ns, due_ns;
    size_t notes;
};

void pacing_look(struct pacing *pacing, const struct sources *sources, int64_t now_ns);
void pacing_free(struct pacing *pacing);

#endif
