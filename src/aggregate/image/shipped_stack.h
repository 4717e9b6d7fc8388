/* Samples that come with a copy of the stack, for the worker to unwind. */
#ifndef WICK_AGGREGATE_IMAGE_SHIPPED_STACK_H
#define WICK_AGGREGATE_IMAGE_SHIPPED_STACK_H

#include "aggregate/image/frame_map.h"
#include "aggregate/image/recording.h"

/* Stores the sample's frames, leaf first, with those from the copy in place of the host's where
 * they are better or were asked for. Returns how many. */
size_t unwind_shipped_stack(struct frame_map *map, const struct sample_record *sample,
                            uint64_t words[MAX_FRAMES + 1], struct recording_counts *counts);

#endif
