/* Knows runtimes' garbage collectors and compilers by their functions' names, which an agent cannot
 * read. The names are in the table of languages. */
#ifndef WICK_AGGREGATE_IMAGE_COLLECTOR_FRAMES_H
#define WICK_AGGREGATE_IMAGE_COLLECTOR_FRAMES_H

#include "profile/languages.h"
#include "profile/profile.h"

/* Extends a stack by a frame of a runtime that has collector_entries. Below such an entry, the
 * frame takes the work's kind. */
stack_id push_runtime_frame(struct profile *profile, const struct language *runtime,
                            stack_id caller, frame_id frame);

/* Extends a stack by any other native frame. The collector's own frames give way to the name of its
 * phase, and what it calls in other modules stays, with the work's kind. has_collector is kept for
 * the frame's module. */
stack_id push_native_frame(struct profile *profile, stack_id caller, frame_id frame,
                           bool *has_collector);

#endif
