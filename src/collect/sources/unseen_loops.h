/* event=stall: names the programs that have a loop which the library does not see, since they make
 * their own system calls, use io_uring, or have no library in them. */
#ifndef WICK_COLLECT_SOURCES_UNSEEN_LOOPS_H
#define WICK_COLLECT_SOURCES_UNSEEN_LOOPS_H

#include "collect/sources/sources.h"

/* Searches the descriptors of each process without a known loop, ever more rarely. */
void unseen_loops_look(const struct sources *sources, int64_t now_ns);

/* For when the process ends, or a profile is written. */
void unseen_loops_note(const struct sources *sources, const struct process *process);

#endif
