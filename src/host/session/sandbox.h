#ifndef WICK_HOST_SESSION_SANDBOX_H
#define WICK_HOST_SESSION_SANDBOX_H

#include "host/signal/kernel.h"

/* Called just before the host installs a seccomp filter, or strict mode. From then on the library
 * makes no call that the filter would punish. Returns our copy of it, or NULL. */
struct seccomp_filter *sandbox_prepare(bool strict, const struct sock_fprog *program);

#endif
