/* A JVM opens its attach socket when it gets SIGQUIT. At the wrong moment or with the wrong
 * options, the same signal kills it or makes it print every thread's stack. */
#ifndef WICK_ATTACH_JVM_READINESS_H
#define WICK_ATTACH_JVM_READINESS_H

#include "attach/target.h"

/* Whether the JVM has got far enough in starting to take the signal. */
bool jvm_has_started(const struct target *target);

/* Fails, and says why, if the signal would do anything but open the socket. */
int jvm_check_signal_is_safe(const struct target *target, struct error *error);

#endif
