/* Knows the garbage collectors of V8 and HotSpot, and HotSpot's compilers, by their functions'
 * names, which an agent cannot read. */
#ifndef WICK_AGGREGATE_IMAGE_COLLECTOR_FRAMES_H
#define WICK_AGGREGATE_IMAGE_COLLECTOR_FRAMES_H

#include "profile/profile.h"

/* Extends a stack by a frame of libjvm.so. Below the start of such work, it takes the work's kind.
 */
stack_id push_hotspot_frame(struct profile *profile, stack_id caller, frame_id frame);

/* Extends it by any other native frame. As in Ruby and Python, the collector's own give way to its
 * phase, and what it calls in other modules stays. has_collector is kept for the frame's module. */
stack_id push_native_frame(struct profile *profile, stack_id caller, frame_id frame,
                           bool *has_collector);

#endif
