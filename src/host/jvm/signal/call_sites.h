/* Remembers the frame words of each call in compiled code, since most samples pass through the same
 * few. For use under the fault guard. */
#ifndef WICK_HOST_JVM_CALL_SITES_H
#define WICK_HOST_JVM_CALL_SITES_H

#include "host/jvm/signal/code_cache.h"
#include "host/signal/runtime.h"

enum { SITE_BITS = 11, MAX_SITE_WORDS = 11 };

struct site {
    uint64_t pc, blob, identity;
    uint32_t epochs; /* the channel's two, mixed */
    uint32_t frame_bytes;
    uint64_t words[MAX_SITE_WORDS];
};

/* A writer makes the version odd, and a reader that sees it odd or changed misses. Nobody waits. */
struct site_slot {
    _Atomic uint32_t version;
    uint32_t count;
    struct site site;
} __attribute__((aligned(64)));

struct call_sites {
    struct site_slot slots[1 << SITE_BITS];
};
extern struct call_sites *call_sites;

/* Pushes the frames of a known return address. Returns the size of its frame, or else 0. */
uint32_t call_site_push(struct walk *walk, uint64_t pc);

/* What the walk has pushed from first_depth on belongs to this return address. */
void call_site_remember(const struct walk *walk, uint32_t first_depth, const struct blob *blob,
                        uint64_t pc);

#endif
