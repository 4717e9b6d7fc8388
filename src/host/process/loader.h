/* Asks the dynamic loader what the unwinder must know, which a signal handler cannot do. */
#ifndef WICK_HOST_PROCESS_LOADER_H
#define WICK_HOST_PROCESS_LOADER_H

#include <stdbool.h>

/* Fills in `loader`; see signal/unwind/modules.h. */
void loader_describe(void);

/* Tells the worker of every module early, so that it has each file open before an upgrade can
 * replace it. Those loaded with the program are permanent. Needs the channel entered. */
void loader_announce_modules(bool are_permanent);

/* Whether the executable links no library at all, as Go's position-independent ones do. It has a
 * loader, but makes its threads and signals behind the C library's back. */
bool loader_program_stands_alone(void);

#endif
