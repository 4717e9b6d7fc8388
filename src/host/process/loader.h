/* Asks the dynamic loader what the unwinder must know, which a signal handler cannot do. */
#ifndef WICK_HOST_PROCESS_LOADER_H
#define WICK_HOST_PROCESS_LOADER_H

#include <stdbool.h>

/* Fills in `loader`; see signal/unwind/modules.h. */
void loader_describe(void);

/* Tells the worker of every module early, so that it has each file open before an upgrade can
 * replace it. Those loaded with the program are permanent. Needs the channel entered. */
void loader_announce_modules(bool are_permanent);

#endif
