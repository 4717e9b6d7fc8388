/* Slows the host for the control run of `wick compare`. The time is spun away on the thread's own
 * CPU clock, so that even a harness that times itself by that clock gets less done. */
#ifndef WICK_HOST_SIGNAL_SLOWDOWN_H
#define WICK_HOST_SIGNAL_SLOWDOWN_H

#include "host/signal/meter.h"
#include "wire/slowdown.h"

extern struct slowdown_page *slowdown_page; /* NULL outside a control run */

/* Spins for the time that the process took to get this far, which is most of a short one's. */
void slowdown_spin_for_start(void);

/* Pays what the thread owes. Call it just before the host reads a clock. */
void slowdown_spin_for_clock(void);

/* Whether a tick came of a spin, and so stands for none of the host's work. */
bool slowdown_caused(struct tick tick);

/* Call it after each other tick, with the thread's meter. It spins SLOWDOWN_MOST_DEBT_NS at most.
 */
void slowdown_spin(struct meter *meter, struct tick tick);

#endif
