#include "aggregate/image/live_heap.h"

#include "common/macros.h"

static void count_block(struct live_heap *heap, struct live_block *block)
{
    block->serial = ++heap->serial;
    heap->bytes += block->sample.value;
    if (heap->bytes > heap->peak_bytes)
        live_heap_forget_peak(heap);
}

void live_heap_forget_peak(struct live_heap *heap)
{
    heap->peak_bytes = heap->bytes;
    heap->peak_serial = heap->serial;
    heap->freed_since_peak.count = 0;
}

static void free_entry(struct live_heap *heap, void **entry)
{
    const struct live_block *block = *entry;
    heap->bytes -= block->serial ? block->sample.value : 0;
    if (block->serial && block->serial <= heap->peak_serial)
        vector_push(&heap->freed_since_peak, *block);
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
    struct live_block *kept = xmemdup(&block, sizeof block, sizeof block);
    *htab_find_slot(heap->blocks, kept, INSERT) = kept;
    if (may_be_garbage)
        vector_push(&heap->unproven, block.slot);
    else
        count_block(heap, kept);
}

void live_heap_count_survivors(struct live_heap *heap)
{
    vector_each (slot, &heap->unproven) {
        struct live_block *block = htab_find(heap->blocks, slot);
        if (block && !block->serial)
            count_block(heap, block);
    }
    heap->unproven.count = 0;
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
    if (slot >= bitmap->count || !(bitmap->bits[slot / 8] >> slot % 8 & 1))
        free_entry(bitmap->heap, entry);
    return 1;
}

void live_heap_keep_only(struct live_heap *heap, const _Atomic uint8_t *bits, size_t bit_count)
{
    if (heap->blocks)
        htab_traverse_noresize(heap->blocks, free_if_clear,
                               &(struct bitmap){heap, bits, bit_count});
}

struct visit {
    uint64_t peak_serial;
    block_visitor *function;
    void *data;
};

static int visit_entry(void **entry, void *data)
{
    const struct visit *visit = data;
    struct live_block *block = *entry;
    visit->function(visit->data, block, block->serial,
                    block->serial && block->serial <= visit->peak_serial);
    return 1;
}

void live_heap_visit(struct live_heap *heap, block_visitor *visit, void *data)
{
    if (heap->blocks)
        htab_traverse_noresize(heap->blocks, visit_entry,
                               &(struct visit){heap->peak_serial, visit, data});
    vector_each (block, &heap->freed_since_peak)
        visit(data, block, false, true);
}

void live_heap_clear(struct live_heap *heap)
{
    if (heap->blocks)
        htab_delete(heap->blocks);
    vector_free(&heap->unproven);
    vector_free(&heap->freed_since_peak);
    *heap = (struct live_heap){0};
}
