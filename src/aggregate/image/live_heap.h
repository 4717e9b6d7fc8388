/* The sampled blocks of one image that are in use now, and those that were at its peak. */
#ifndef WICK_AGGREGATE_IMAGE_LIVE_HEAP_H
#define WICK_AGGREGATE_IMAGE_LIVE_HEAP_H

#include "profile/profile.h"
#include "util/id_table.h"

struct live_block {
    uint32_t slot;
    uint32_t objects; /* that it stands for */
    struct sample sample;
    uint64_t serial; /* in order of being counted; 0 while it may be garbage */
};

/* All zero is empty. */
struct live_heap {
    htab_t blocks;
    VECTOR(uint32_t) unproven; /* slots of objects that no collection has spared yet */
    uint64_t serial, peak_serial;
    int64_t bytes, peak_bytes;
    VECTOR(struct live_block) freed_since_peak; /* of those that were part of it */
};

/* The block that had its slot must have been freed. */
void live_heap_add(struct live_heap *heap, struct live_block block, bool may_be_garbage);
void live_heap_free_block(struct live_heap *heap, uint32_t slot);
void live_heap_count_survivors(struct live_heap *heap);

/* Frees every block whose bit is clear. */
void live_heap_keep_only(struct live_heap *heap, const _Atomic uint8_t *bits, size_t bit_count);

void live_heap_forget_peak(struct live_heap *heap);

/* Meets every block that is kept. For one that may be garbage, both flags are false. */
typedef void block_visitor(void *data, struct live_block *block, bool is_live, bool was_at_peak);
void live_heap_visit(struct live_heap *heap, block_visitor *visit, void *data);

void live_heap_clear(struct live_heap *heap);

#endif
