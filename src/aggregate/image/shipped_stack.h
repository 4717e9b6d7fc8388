/* Samples that come with a copy of the stack, for the symbolizer to unwind. */
#ifndef WICK_AGGREGATE_IMAGE_SHIPPED_STACK_H
#define WICK_AGGREGATE_IMAGE_SHIPPED_STACK_H

#include "aggregate/image/frame_map.h"
#include "aggregate/image/recording.h"

/* Whether the stack was copied for the sake of a module, *id, of whose unwind rules the symbolizer
 * knows no more than the host does. */
bool shipped_stack_is_needless(const struct frame_map *map, const struct sample_record *sample,
                               uint32_t *id);

/* The sample and the map's modules must stay as they are until shipped_stack_finish. */
struct unwinding *shipped_stack_request(struct frame_map *map, const struct sample_record *sample);

/* After symbolizer_flush: frees the unwinding, and returns the sample without its copy, for the
 * caller to free. It has the unwound frames where they are better than the host's or were asked
 * for. */
struct sample_record *shipped_stack_finish(const struct frame_map *map,
                                           const struct sample_record *sample,
                                           struct unwinding *unwinding,
                                           struct recording_counts *counts);

/* Call this after the flush. An unwinding that first met generated code is requested again with
 * what the process says of that, and then needs another flush. Returns whether it was. */
bool shipped_stack_request_again(struct frame_map *map, struct unwinding *unwinding);

#endif
