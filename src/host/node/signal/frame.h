/* Tells what one of V8's frames is. */
#ifndef WICK_HOST_NODE_SIGNAL_FRAME_H
#define WICK_HOST_NODE_SIGNAL_FRAME_H

#include "host/signal/runtime.h"

enum frame_detail { WITH_POSITIONS, FUNCTION_ONLY };

/* What the cursor's frame has in the place of a function, or 0 for a stub's. */
uint64_t frame_function(struct walk *walk);

/* Pushes the functions of the cursor's frame, which are none for a stub. meta_map is 0 at first,
 * and is kept for the thread. It may fault. */
void frame_push(struct walk *walk, enum frame_detail detail, uint64_t *meta_map);

#endif
