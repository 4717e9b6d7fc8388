/* In a control run of `wick compare`, has a thread spin before it reads a clock. Work is timed
 * between two readings, so it cannot escape the slowdown by being over before the next tick. */
#ifndef WICK_HOST_HOOKS_CLOCKS_H
#define WICK_HOST_HOOKS_CLOCKS_H

/* For the module that holds the address, or with NULL for all. It does nothing in other runs. */
void clocks_hook(const void *address);

#endif
