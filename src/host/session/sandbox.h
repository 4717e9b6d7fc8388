/* Keeps the library's own system calls within what the host's sandbox allows. */
#ifndef WICK_HOST_SESSION_SANDBOX_H
#define WICK_HOST_SESSION_SANDBOX_H

#include "host/signal/kernel.h"

/* Called just before the host installs a seccomp filter, or strict mode. From then on the library
 * makes no call that the filter would punish. Returns our copy of it, or NULL. */
struct seccomp_filter *sandbox_prepare(bool strict, const struct sock_fprog *program);

/* Called with the result of sandbox_prepare, once the kernel has installed or refused the filter.
 */
void sandbox_finish(struct seccomp_filter *filter, bool is_installed);

/* Called just before the host turns on syscall user dispatch, which makes any system call of ours
 * a SIGSYS, even the return from a tick. */
void sandbox_prepare_dispatch(void);

#endif
