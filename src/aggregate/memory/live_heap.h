/* The sampled blocks and mappings that each process has in use now, and those that all of them had
 * at the moment when they held the most. */
#ifndef WICK_AGGREGATE_MEMORY_LIVE_HEAP_H
#define WICK_AGGREGATE_MEMORY_LIVE_HEAP_H

#include "aggregate/memory/levels.h"
#include "aggregate/memory/survival.h"
#include "aggregate/memory/untracked.h"
#include "util/id_table.h"

struct live_block {
    uint32_t slot;
    uint32_t objects; /* that it stands for */
    uint32_t site;    /* of one that may be garbage: see survival_site */
    bool is_in_runtime_heap;
    bool is_unproven; /* no collection has spared it yet */
    struct sample sample;
    uint64_t serial; /* in order of being counted; 0 while it is taken for garbage */
};

/* The blocks are those of the moment when most was tracked. Freed memory often stays resident, so
 * the moment with the most of that would show free lists, and not who had filled them. */
struct heap_peak {
    uint64_t serial;
    int64_t time_ns;
    struct tracked_memory tracked;
    int64_t untouched_bytes;         /* of those, what is known not to have been resident */
    int64_t held_bytes;              /* at that moment, as far as was known */
    bool is_given_back;              /* most of its blocks' memory has since left the tree */
    VECTOR(struct live_block) freed; /* since, of those that were part of it */
    struct resident_memory resident; /* at its highest */
    int64_t most_bytes;              /* the same with all of each spike, which may be files */
    origin_id origin;                /* of the process that had nearly all of that, or 0 */
};

/* The sum of the heaps of the processes that are running. All zero is empty. */
struct heap_tree {
    uint64_t serial;
    struct tracked_memory tracked;
    struct resident_memory resident;
    struct levels levels;
    struct tracked_memory left, allocated; /* in this period; the first by processes that ended */

    struct heap_peak peak;
    /* The peak that a huge block has outdone, until it is known whether that was written to. */
    struct heap_peak outdone;
    const struct live_heap *outdone_by; /* NULL if there is none */
    int64_t now_ns;
};

/* One process's. All zero but for the tree is empty. */
struct live_heap {
    struct heap_tree *tree;
    htab_t blocks;
    VECTOR(uint32_t) unproven; /* slots of objects that no collection has spared yet */
    struct survival survival;
    bool hides_deaths; /* see SURVIVAL_HIDES_DEATHS */
    struct tracked_memory tracked;
    struct resident_memory resident;
    int64_t highest_bytes; /* that were tracked since resident was read */
    uint64_t left_serial;  /* the tree's when the process ended, or 0 */
};

void heap_tree_count_allocation(struct heap_tree *tree, int64_t bytes, uint32_t objects);

/* The block that had its slot must have been freed. */
void live_heap_add(struct live_heap *heap, struct live_block block, bool may_be_garbage);
void live_heap_free_block(struct live_heap *heap, uint32_t slot);
void live_heap_resize_block(struct live_heap *heap, uint32_t slot, int64_t bytes);
void live_heap_count_survivors(struct live_heap *heap, uint32_t unjudged);

/* Frees every block that has a bit, if that is clear. */
void live_heap_keep_only(struct live_heap *heap, const _Atomic uint8_t *bits, size_t bit_count);

/* How much more than now was resident at some moment since the last reading. */
struct spike {
    int64_t least_bytes, most_bytes;
};

void live_heap_set_resident(struct live_heap *heap, const struct resident_memory *resident,
                            struct spike spike, origin_id origin, int64_t time_ns);

/* The process has ended. Its blocks stay, as what it left, but count toward no later peak. */
void live_heap_leave_tree(struct live_heap *heap);

/* Meets every block that is kept. For one that is taken for garbage, both flags are false. */
typedef void block_visitor(void *data, struct live_block *block, bool is_live, bool was_at_peak);
void live_heap_visit(struct live_heap *heap, block_visitor *visit, void *data);

/* The tree keeps those that were part of its peak. */
void live_heap_clear(struct live_heap *heap);

/* Starts a new period, with what is held now as its peak. */
void heap_tree_restart(struct heap_tree *tree);

void heap_tree_free(struct heap_tree *tree);

#endif
