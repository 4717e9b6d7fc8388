/* Has the sources carry out what the tree asks for. */
#ifndef WICK_COLLECT_ACTIONS_H
#define WICK_COLLECT_ACTIONS_H

#include "collect/sources/sources.h"

/* Carries out the actions that wait, and those that follow from them. Some of them drain the
 * sources, so no source may call this. */
void actions_run(struct sources *sources);

/* Reports what the kernel allows from outside. If perf events are not open yet, opens_perf says
 * whether to try them. The process, which may be NULL, is the one that waits for the answer. */
void actions_probe_outside(struct sources *sources, const struct process *process, bool opens_perf);

#endif
