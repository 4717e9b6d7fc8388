#include "host/signal/unwind/rule_cache.h"

#include "common/macros.h"
#include "context.h"
#include "host/signal/kernel.h"
#include "wire/ring.h"

#include <stdatomic.h>

/* A range never leaves its block of code, and a block's ranges share one set. */
enum { BLOCK_BYTES = 512, SET_BITS = 12, WAYS = 4 };

/* Threads race for entries without a lock. A torn pair gives a first key that is far from any. */
struct entry {
    _Atomic uint64_t first_key_xor_hash, rule;
};
static struct entry sets[1 << SET_BITS][WAYS] __attribute__((aligned(4096))) LARGE_VARIABLE;

void rule_cache_prepare(void)
{
    static _Atomic bool is_prepared;
    if (UNLIKELY(!is_prepared) && !atomic_exchange(&is_prepared, true))
        kernel_call(SYS_madvise, sets, sizeof sets, POPULATE_FOR_WRITING);
}

static struct rule_range load(struct entry *entry)
{
    uint64_t bits = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    uint64_t mixed = atomic_load_explicit(&entry->first_key_xor_hash, memory_order_relaxed);
    return (struct rule_range){mixed ^ rule_hash(bits), {.bits = bits}};
}

static void store(struct entry *entry, struct rule_range range)
{
    atomic_store_explicit(&entry->first_key_xor_hash, range.first_key ^ rule_hash(range.rule.bits),
                          memory_order_relaxed);
    atomic_store_explicit(&entry->rule, range.rule.bits, memory_order_relaxed);
}

static bool fits_in_words(uint64_t offset, unsigned bits)
{
    int64_t words = (int64_t)offset / 8, limit = INT64_C(1) << (bits - 1);
    return offset % 8 == 0 && words < limit && words > -limit;
}

static bool is_simple(const struct column *column)
{
    return column->kind == COLUMN_SAME || (column->kind == COLUMN_AT_OFFSET && column->value &&
                                           fits_in_words(column->value, SAVE_OFFSET_BITS));
}

static int64_t saved_at(const struct column *column)
{
    return column->kind == COLUMN_AT_OFFSET ? (int64_t)column->value / 8 : 0;
}

static union rule reduce(const struct cfi_row *row)
{
    const struct column *cfa = &row->cfa, *fp = &row->columns[REGISTER_FP],
                        *return_address = &row->columns[row->return_column];
    if (return_address->kind == COLUMN_UNDEFINED)
        return (union rule){.kind = RULE_ROOT};

    bool has_simple_cfa = cfa->kind == COLUMN_IS_OFFSET &&
                          (cfa->base == REGISTER_SP || cfa->base == REGISTER_FP) &&
                          fits_in_words(cfa->value, CFA_OFFSET_BITS);
    bool can_return =
        saved_at(return_address) || (HAS_LINK_REGISTER && row->return_column == REGISTER_RA);
    if (row->is_signal_frame || !has_simple_cfa || row->columns[REGISTER_SP].kind != COLUMN_SAME ||
        !is_simple(fp) || !is_simple(return_address) || !can_return)
        return (union rule){.kind = RULE_COMPLEX};
    return (union rule){.kind = cfa->base == REGISTER_SP ? RULE_FROM_SP : RULE_FROM_FP,
                        .cfa_offset = (int64_t)cfa->value / 8,
                        .return_offset = saved_at(return_address),
                        .fp_offset = saved_at(fp)};
}

static struct rule_range compute(const struct eh_frame *tables, uint64_t address, uint64_t key,
                                 struct cfi_scratch *scratch)
{
    struct unwind_entry entry;
    if (!eh_frame_find(tables, address, &entry) || !cfi_compute_row(&entry, address, scratch))
        return (struct rule_range){key, {.kind = RULE_MISSING, .span = 1}};
    uint64_t before = MIN(address - scratch->row.start, key % BLOCK_BYTES);
    uint64_t from_here = MIN(scratch->row.end - address, BLOCK_BYTES - key % BLOCK_BYTES);
    union rule rule = reduce(&scratch->row);
    rule.span = before + from_here;
    return (struct rule_range){key - before, rule};
}

struct rule_range rule_find_shared(const struct eh_frame *tables, uint64_t address, uint64_t key,
                                   struct cfi_scratch *scratch)
{
    struct entry *set = sets[rule_hash(key / BLOCK_BYTES) >> (64 - SET_BITS)];
    for (int way = 0; way < WAYS; way++) {
        struct rule_range range = load(&set[way]);
        if (rule_range_holds(range, key))
            return range;
    }
    struct rule_range range = compute(tables, address, key, scratch);
    for (int way = WAYS - 1; way > 0; way--)
        store(&set[way], load(&set[way - 1]));
    store(set, range);
    return range;
}
