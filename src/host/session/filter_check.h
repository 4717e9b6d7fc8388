/* Notices a seccomp filter that the host installed without passing through our interposers. */
#ifndef WICK_HOST_SESSION_FILTER_CHECK_H
#define WICK_HOST_SESSION_FILTER_CHECK_H

/* Under filters that the library knows, the check opens a file. So it is for rare moments that are
 * followed by unusual calls: a fork, an exec, a dlopen and the exit. */
void check_for_unknown_filter(void);

#endif
