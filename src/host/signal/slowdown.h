/* Slows the host for the control run of `wick compare`. The time is spun away on the thread's own
 * CPU clock, so that even a harness that times itself by that clock gets less done. */
#ifndef WICK_HOST_SIGNAL_SLOWDOWN_H
#define WICK_HOST_SIGNAL_SLOWDOWN_H

#include "host/signal/meter.h"
#include "wire/slowdown.h"

extern struct slowdown_page *slowdown_page; /* NULL outside a control run */

/* Call it after each tick, with the thread's meter. It returns within one SLOWDOWN_CYCLE_NS. */
void slowdown_spin(struct meter *meter);

#endif
