/* Slows a command by a known factor, without a further signal or a change of its settings.
 *
 * Its threads spin after their ticks: in the library's handler (host/signal/slowdown.h), or else
 * for a tracer (trace/helper/slowdown.h). */
#ifndef WICK_TOOLS_SLOWDOWN_H
#define WICK_TOOLS_SLOWDOWN_H

#include "common/error.h"
#include "profile/profile.h"

struct slowdown_page;

/* Keeps a file in the folder. Commands that start before slowdown_end are slowed. With a factor of
 * 1 they are only sampled as slowed ones are. */
struct slowdown_page *slowdown_begin(const char *folder, double factor, struct error *error);

/* Call it several times a second. */
void slowdown_renew(struct slowdown_page *page);

struct slowdown_outcome {
    double factor;   /* the run's CPU time with the spinning, over that without */
    bool has_missed; /* a process with much of that time had no tick, so nothing slowed it */
    bool has_traced; /* some process, which plain runs may sample by perf events */
};

/* Takes the time that was spun away out of the run's profile, unless that is NULL. */
struct slowdown_outcome slowdown_end(struct slowdown_page *page, struct profile *profile);

#endif
