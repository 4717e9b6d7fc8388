/* Remembers the frame words of each call in compiled code, since most samples pass through the same
 * few. For use under the fault guard. */
#ifndef WICK_HOST_JVM_CALL_SITES_H
#define WICK_HOST_JVM_CALL_SITES_H

#include "host/jvm/signal/code_cache.h"
#include "host/signal/unwind/walk.h"

/* Pushes the frames of a known return address. Returns the size of its frame, or else 0. */
uint32_t call_site_push(struct walk *walk, uint64_t pc);

/* What the walk has pushed from first_depth on belongs to this return address. */
void call_site_remember(const struct walk *walk, uint32_t first_depth, const struct blob *blob,
                        uint64_t pc);

#endif
