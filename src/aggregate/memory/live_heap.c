#include "aggregate/memory/live_heap.h"

#include "common/macros.h"
#include "wire/records.h"

enum { LEAST_MAPPED_BYTES = 127 << 10 }; /* glibc's threshold, less its header */
enum { HUGE_BLOCK_BYTES = 32 << 20 };

static void record_level(struct heap_tree *tree, int64_t time_ns)
{
    tree->now_ns = MAX(tree->now_ns, time_ns);
    levels_set(&tree->levels, tree->now_ns,
               (struct level){tree->tracked.bytes, tree->resident.bytes});
}

static void move_peak_here(struct heap_tree *tree)
{
    tree->peak.serial = ++tree->serial;
    tree->peak.time_ns = tree->now_ns;
    tree->peak.tracked = tree->tracked;
    tree->peak.untouched_bytes = 0;
    tree->peak.held_bytes = MAX(tree->tracked.bytes, tree->resident.bytes);
    tree->peak.is_given_back = false;
    tree->peak.freed.count = 0;
}

static void add_tracked(struct tracked_memory *sum, struct tracked_memory part, int sign)
{
    sum->bytes += sign * part.bytes;
    sum->in_runtime_heap += sign * part.in_runtime_heap;
    sum->in_large_blocks += sign * part.in_large_blocks;
    sum->in_mappings += sign * part.in_mappings;
    sum->variance += sign * part.variance;
}

/* A block that stands for n objects was picked with a chance of 1/n. */
static double variance_of(int64_t bytes, uint32_t objects)
{
    return (double)bytes * (double)bytes * (1 - 1.0 / MAX(objects, 1));
}

void heap_tree_count_allocation(struct heap_tree *tree, int64_t bytes, uint32_t objects)
{
    if (bytes > INT64_MAX - tree->allocated.bytes)
        return;
    tree->allocated.bytes += bytes;
    tree->allocated.variance += variance_of(bytes, objects);
}

static void add_resident(struct resident_memory *sum, const struct resident_memory *part, int sign)
{
    sum->bytes += sign * part->bytes;
    for (enum memory_cause cause = 0; cause < CAUSE_COUNT; cause++)
        sum->by_cause[cause] += sign * part->by_cause[cause];
}

static void add_block(struct live_heap *heap, const struct live_block *block, int sign)
{
    int64_t bytes = block->sample.value;
    bool is_mapping = block->slot >= FIRST_MAPPING_SLOT;
    bool is_large = !block->is_in_runtime_heap && !is_mapping &&
                    bytes / MAX(block->objects, 1) >= LEAST_MAPPED_BYTES;
    struct tracked_memory part = {bytes, block->is_in_runtime_heap ? bytes : 0,
                                  is_large ? bytes : 0, is_mapping ? bytes : 0,
                                  variance_of(bytes, block->objects)};
    add_tracked(&heap->tracked, part, sign);
    heap->highest_bytes = MAX(heap->highest_bytes, heap->tracked.bytes);
    if (heap->left_serial)
        return;
    add_tracked(&heap->tree->tracked, part, sign);
    record_level(heap->tree, block->sample.time_ns);
}

/* A peak that untracked memory made is not given up for a few more blocks. */
static bool has_more_blocks_than_peak(const struct heap_tree *tree)
{
    return tree->tracked.bytes > tree->peak.tracked.bytes - tree->peak.untouched_bytes &&
           2 * MAX(tree->tracked.bytes, tree->resident.bytes) >= tree->peak.held_bytes;
}

static void forget_outdone_peak(struct heap_tree *tree)
{
    vector_free(&tree->outdone.freed);
    tree->outdone = (struct heap_peak){0};
    tree->outdone_by = NULL;
}

static void count_block(struct live_heap *heap, struct live_block *block)
{
    struct heap_tree *tree = heap->tree;
    block->serial = ++tree->serial;
    add_block(heap, block, 1);
    if (2 * tree->tracked.bytes >= tree->peak.tracked.bytes)
        tree->peak.is_given_back = false;
    if (!has_more_blocks_than_peak(tree))
        return;
    bool is_huge = block->slot < FIRST_MAPPING_SLOT && block->sample.value >= HUGE_BLOCK_BYTES;
    if (is_huge && !tree->outdone_by && !heap->left_serial) {
        tree->outdone = tree->peak;
        tree->outdone_by = heap;
        memset(&tree->peak.freed, 0, sizeof tree->peak.freed);
    }
    move_peak_here(tree);
}

static bool was_at(const struct heap_peak *peak, const struct live_heap *heap,
                   const struct live_block *block)
{
    return block->serial && block->serial < peak->serial &&
           (!heap->left_serial || heap->left_serial > peak->serial);
}

static void uncount_block(struct live_heap *heap, const struct live_block *block)
{
    if (block->serial)
        add_block(heap, block, -1);
    if (block->sample.value && was_at(&heap->tree->peak, heap, block))
        vector_push(&heap->tree->peak.freed, *block);
    if (block->sample.value && was_at(&heap->tree->outdone, heap, block))
        vector_push(&heap->tree->outdone.freed, *block);
}

static void free_entry(struct live_heap *heap, void **entry)
{
    const struct live_block *block = *entry;
    if (block->is_unproven)
        survival_add_fate(&heap->survival, block->site, false);
    uncount_block(heap, block);
    htab_clear_slot(heap->blocks, entry);
}

void live_heap_free_block(struct live_heap *heap, uint32_t slot)
{
    void **entry = heap->blocks ? htab_find_slot(heap->blocks, &slot, NO_INSERT) : NULL;
    if (entry)
        free_entry(heap, entry);
}

void live_heap_add(struct live_heap *heap, struct live_block block, bool may_be_garbage)
{
    live_heap_free_block(heap, block.slot);
    heap->blocks = heap->blocks ?: id_table_new(free);
    block.is_unproven = may_be_garbage;
    struct live_block *kept = xmemdup(&block, sizeof block, sizeof block);
    *htab_find_slot(heap->blocks, kept, INSERT) = kept;
    if (may_be_garbage)
        vector_push(&heap->unproven, block.slot);
    if (!may_be_garbage ||
        (!heap->hides_deaths && survival_is_expected(&heap->survival, block.site)))
        count_block(heap, kept);
}

void live_heap_resize_block(struct live_heap *heap, uint32_t slot, int64_t bytes)
{
    struct live_block *block = heap->blocks ? htab_find(heap->blocks, &slot) : NULL;
    if (!block)
        return;
    uncount_block(heap, block);
    block->sample.value = bytes;
    if (block->serial)
        count_block(heap, block);
}

void live_heap_count_survivors(struct live_heap *heap, uint32_t unjudged)
{
    size_t left = 0, waiting = 0;
    vector_each (slot, &heap->unproven) {
        const struct live_block *block = htab_find(heap->blocks, slot);
        left += block && block->is_unproven;
    }
    vector_each (slot, &heap->unproven) {
        struct live_block *block = htab_find(heap->blocks, slot);
        if (!block || !block->is_unproven)
            continue;
        if (left-- <= unjudged) {
            heap->unproven.items[waiting++] = *slot;
            continue;
        }
        block->is_unproven = false;
        survival_add_fate(&heap->survival, block->site, true);
        if (!block->serial)
            count_block(heap, block);
    }
    heap->unproven.count = waiting;
    heap->survival.collections++;
}

struct bitmap {
    struct live_heap *heap;
    const _Atomic uint8_t *bits;
    size_t count;
};

static int free_if_clear(void **entry, void *data)
{
    const struct bitmap *bitmap = data;
    uint32_t slot = ((struct live_block *)*entry)->slot;
    if (slot < bitmap->count && !(bitmap->bits[slot / 8] >> slot % 8 & 1))
        free_entry(bitmap->heap, entry);
    return 1;
}

void live_heap_keep_only(struct live_heap *heap, const _Atomic uint8_t *bits, size_t bit_count)
{
    if (heap->blocks)
        htab_traverse_noresize(heap->blocks, free_if_clear,
                               &(struct bitmap){heap, bits, bit_count});
}

/* The peak's blocks are of another time if they cannot explain what is resident even with overhead,
 * or if a much higher one was reached after their memory had been given back. */
static bool has_outgrown_peak(const struct heap_tree *tree)
{
    int64_t resident = tree->resident.bytes, held = tree->peak.held_bytes;
    return resident > 2 * held + tree->peak.tracked.bytes ||
           (tree->peak.is_given_back && resident > MAX(held + held / 2, tree->peak.resident.bytes));
}

/* A huge block that was freed with most of it never resident does not keep the peak. If the tree
 * grew meanwhile, that moment is the best known, until one has more blocks than were resident. */
static void judge_huge_blocks(const struct live_heap *heap)
{
    struct heap_tree *tree = heap->tree;
    struct heap_peak *peak = &tree->peak;
    const struct heap_peak *outdone = &tree->outdone;
    int64_t resident = peak->resident.bytes;
    /* Below the kernel's mark, which may be from an earlier period, a spike leaves no trace. */
    int64_t most =
        MAX(resident, tree->resident.bytes - heap->resident.bytes + heap->resident.high_water);
    if (peak->tracked.bytes > most + most / 2) {
        if (tree->tracked.bytes > most + most / 2)
            return;
        if (outdone->tracked.bytes && resident <= outdone->resident.bytes / 10 * 11) {
            struct heap_peak untouched = *peak;
            *peak = *outdone;
            peak->resident = untouched.resident;
            peak->most_bytes = untouched.most_bytes;
            tree->outdone = untouched;
        } else {
            peak->untouched_bytes = peak->tracked.bytes - resident;
            peak->held_bytes = resident;
        }
        if (has_more_blocks_than_peak(tree))
            move_peak_here(tree);
    }
    forget_outdone_peak(tree);
}

void live_heap_set_resident(struct live_heap *heap, const struct resident_memory *resident,
                            struct spike spike, origin_id origin, int64_t time_ns)
{
    struct heap_tree *tree = heap->tree;
    if (heap->left_serial)
        return;
    /* The part of a spike that may have been files counts only as far as blocks that have been
     * freed since can explain it, with their overhead. */
    int64_t explained = 2 * (heap->highest_bytes - heap->tracked.bytes);
    int64_t spike_bytes = MIN(spike.most_bytes, MAX(spike.least_bytes, explained));
    heap->highest_bytes = heap->tracked.bytes;
    add_resident(&tree->resident, &heap->resident, -1);
    add_resident(&tree->resident, resident, 1);
    heap->resident = *resident;

    tree->peak.most_bytes = MAX(tree->peak.most_bytes, tree->resident.bytes + spike.most_bytes);
    tree->resident.bytes += spike_bytes;
    record_level(tree, 0);
    bool must_move_peak = has_outgrown_peak(tree);
    if (tree->resident.bytes > tree->peak.resident.bytes) {
        tree->peak.resident = tree->resident;
        tree->peak.origin =
            resident->bytes + spike_bytes >= tree->resident.bytes / 10 * 9 ? origin : 0;
    }
    if (must_move_peak)
        move_peak_here(tree);
    tree->resident.bytes -= spike_bytes;
    if (tree->outdone_by == heap)
        judge_huge_blocks(heap);
    record_level(tree, 0);
    record_level(tree, time_ns);
    if (2 * MAX(tree->tracked.bytes, tree->resident.bytes) < tree->peak.tracked.bytes)
        tree->peak.is_given_back = true;
}

void live_heap_leave_tree(struct live_heap *heap)
{
    struct heap_tree *tree = heap->tree;
    if (heap->left_serial)
        return;
    heap->left_serial = ++tree->serial;
    if (tree->outdone_by == heap)
        forget_outdone_peak(tree);
    add_tracked(&tree->tracked, heap->tracked, -1);
    add_tracked(&tree->left, heap->tracked, 1);
    add_resident(&tree->resident, &heap->resident, -1);
    if (heap->tracked.bytes || heap->resident.bytes)
        record_level(tree, 0);
}

struct visit {
    const struct live_heap *heap;
    block_visitor *function;
    void *data;
};

static int visit_entry(void **entry, void *data)
{
    const struct visit *visit = data;
    struct live_block *block = *entry;
    visit->function(visit->data, block, block->serial,
                    was_at(&visit->heap->tree->peak, visit->heap, block));
    return 1;
}

void live_heap_visit(struct live_heap *heap, block_visitor *visit, void *data)
{
    if (heap->blocks)
        htab_traverse_noresize(heap->blocks, visit_entry, &(struct visit){heap, visit, data});
}

static void drop_block(void *heap, struct live_block *block, bool is_live, bool is_of_peak)
{
    uncount_block(heap, block);
}

void live_heap_clear(struct live_heap *heap)
{
    live_heap_leave_tree(heap);
    live_heap_visit(heap, drop_block, heap);
    if (heap->blocks)
        htab_delete(heap->blocks);
    vector_free(&heap->unproven);
    survival_forget_sites(&heap->survival);
}

void heap_tree_restart(struct heap_tree *tree)
{
    tree->now_ns = 0;
    tree->levels = (struct levels){0};
    tree->left = tree->allocated = (struct tracked_memory){0};
    tree->peak.resident = tree->resident;
    tree->peak.most_bytes = 0;
    forget_outdone_peak(tree);
    move_peak_here(tree);
    if (tree->tracked.bytes || tree->resident.bytes)
        record_level(tree, 0);
}

void heap_tree_free(struct heap_tree *tree)
{
    vector_free(&tree->peak.freed);
    forget_outdone_peak(tree);
}
