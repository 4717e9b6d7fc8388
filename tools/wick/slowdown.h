/* Slows a command by a known factor, without a signal or a change of its settings.
 *
 * A process with the library spins in its own handler (host/signal/slowdown.h). As far as that
 * falls short, as it does for a static program, threads of ours compete with the command for its
 * CPUs. */
#ifndef WICK_TOOLS_SLOWDOWN_H
#define WICK_TOOLS_SLOWDOWN_H

#include "common/error.h"
#include "profile/profile.h"

#include <sys/types.h>

struct slowdown;

struct slowdown_settings {
    double factor; /* 1 only watches the command */
    /* A plain run's CPU time with the time that it queued for a CPU, over the CPU time alone. */
    double plain_stretch;
    int cpu;       /* the one that the command runs on, or -1 */
    bool is_brief; /* the command may end before slowdown_steer sees that it needs competitors */
};

/* Keeps a file in the folder. Commands that start before slowdown_end are slowed. */
struct slowdown *slowdown_begin(const char *folder, struct slowdown_settings settings,
                                struct error *error);

/* Call it every few milliseconds. The command is among the descendants of parent. */
void slowdown_steer(struct slowdown *slowdown, pid_t parent);

/* Takes the time that was spun away out of the run's profile, unless that is NULL, and frees the
 * slowdown. Returns the run's own stretch, in which time that was spun away counts as queued. */
double slowdown_end(struct slowdown *slowdown, struct profile *profile);

#endif
