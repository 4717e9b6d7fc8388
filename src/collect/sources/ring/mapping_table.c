#include "collect/sources/ring/mapping_table.h"

#include "common/macros.h"
#include "util/memory.h"

enum { MAX_RANGES = 1 << 20 };
#define MAX_ADDRESS (UINT64_C(1) << 56)

struct mapped_range *mapping_table_next(const struct mapping_table *table, uint64_t address)
{
    splay_tree_node node = table->ranges ? splay_tree_successor(table->ranges, address) : NULL;
    return node ? (struct mapped_range *)node->value : NULL;
}

static void report(const struct mapping_table *table, struct mapping_owner *owner, int64_t bytes)
{
    if (owner->slot && bytes != owner->reported_bytes && table->report)
        table->report(table->data, owner->slot, bytes);
    owner->reported_bytes = bytes;
}

static void release_owner(const struct mapping_table *table, struct mapping_owner *owner)
{
    if (--owner->range_count)
        return;
    report(table, owner, MAPPING_ENDED);
    free(owner);
}

static void insert(struct mapping_table *table, struct mapped_range range)
{
    if (range.start >= range.end)
        return;
    table->ranges = table->ranges ?: splay_tree_new(splay_tree_compare_pointers, NULL, NULL);
    splay_tree_insert(table->ranges, range.end,
                      (splay_tree_value)xmemdup(&range, sizeof range, sizeof range));
    range.owner->range_count++;
    table->count++;
}

static void erase(struct mapping_table *table, uint64_t start, uint64_t end)
{
    for (struct mapped_range *old;
         start < end && (old = mapping_table_next(table, start)) && old->start < end;) {
        splay_tree_remove(table->ranges, old->end);
        table->count--;
        insert(table, (struct mapped_range){old->start, start, old->owner});
        insert(table, (struct mapped_range){end, old->end, old->owner});
        release_owner(table, old->owner);
        free(old);
    }
}

static struct mapping_owner *owner_at(const struct mapping_table *table, uint64_t address)
{
    const struct mapped_range *range = mapping_table_next(table, address);
    return range && range->start <= address ? range->owner : NULL;
}

/* Returns the owner that the record's range is to have, held as if by one more range; or NULL. */
static struct mapping_owner *hold_owner(const struct mapping_table *table,
                                        const struct mapping_record *record)
{
    struct mapping_owner *owner = NULL;
    if (record->old_start) {
        owner = owner_at(table, record->old_start);
    } else if (record->header.id >= FIRST_MAPPING_SLOT || record->header.flags < CAUSE_UNKNOWN) {
        owner = xcalloc(1, sizeof *owner);
        owner->slot = record->header.id >= FIRST_MAPPING_SLOT ? record->header.id : 0;
        owner->cause = MIN(record->header.flags, CAUSE_UNKNOWN);
    }
    if (owner)
        owner->range_count++;
    return owner;
}

/* The host does not know whether other calls have since taken parts of the range. */
static void take_count(const struct mapping_table *table, const struct mapping_record *record)
{
    const struct mapped_range *range = mapping_table_next(table, record->start);
    int64_t bytes = (int64_t)MIN(record->resident_bytes, record->size);
    if (range && range->start == record->start && range->end - range->start == record->size)
        report(table, range->owner, MAX(range->owner->reported_bytes, bytes));
}

void mapping_table_apply(struct mapping_table *table, const struct mapping_record *record)
{
    if ((record->start | record->size | record->old_start | record->old_size) >= MAX_ADDRESS)
        return;
    if (record->header.flags == MAPPING_ONLY_COUNTED) {
        take_count(table, record);
        return;
    }
    struct mapping_owner *leaving = owner_at(table, record->start);
    int64_t leaving_bytes = (int64_t)MIN(record->resident_bytes, record->size);
    if (leaving && leaving_bytes) { /* it counts for the peak, and then no more */
        report(table, leaving, MAX(leaving->reported_bytes, leaving_bytes));
        report(table, leaving, leaving->reported_bytes - leaving_bytes);
    }
    if (record->old_start == record->start && record->old_size == record->size)
        return;
    struct mapping_owner *owner = hold_owner(table, record);
    erase(table, record->old_start, record->old_start + record->old_size);
    erase(table, record->start, record->start + record->size);
    if (owner && table->count < MAX_RANGES)
        insert(table, (struct mapped_range){record->start, record->start + record->size, owner});
    if (owner)
        release_owner(table, owner);
}

#define ranges_each(range, table)                                             \
    for (struct mapped_range * (range) = mapping_table_next(table, 0); range; \
         (range) = mapping_table_next(table, (range)->end))

void mapping_table_report_counts(const struct mapping_table *table)
{
    /* Those that have shrunk come first, or the peak would have memory that was never held. */
    ranges_each(range, table)
        report(table, range->owner, MIN(range->owner->counted_bytes, range->owner->reported_bytes));
    ranges_each(range, table) report(table, range->owner, range->owner->counted_bytes);
    ranges_each(range, table) range->owner->counted_bytes = 0;
}

void mapping_table_free(struct mapping_table *table)
{
    table->report = NULL;
    erase(table, 0, UINT64_MAX);
    if (table->ranges)
        splay_tree_delete(table->ranges);
}
