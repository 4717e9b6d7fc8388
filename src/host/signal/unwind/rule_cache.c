#include "host/signal/unwind/rule_cache.h"

#include "context.h"

struct rule_entry rule_cache[1 << RULE_CACHE_BITS] __attribute__((aligned(64)));

static bool fits_in_words(uint64_t offset, int64_t limit)
{
    return offset % 8 == 0 && (int64_t)offset / 8 < limit && (int64_t)offset / 8 > -limit;
}

static bool reduce_column(const struct column *column, int16_t *offset)
{
    *offset = column->kind == COLUMN_AT_OFFSET ? (int64_t)column->value / 8 : 0;
    return column->kind == COLUMN_SAME || (*offset && fits_in_words(column->value, INT16_MAX));
}

static union rule reduce(const struct cfi_row *row)
{
    const struct column *cfa = &row->cfa, *return_column = &row->columns[row->return_column];
    if (return_column->kind == COLUMN_UNDEFINED)
        return (union rule){.kind = RULE_ROOT};

    union rule rule = {.kind = cfa->base == REGISTER_SP ? RULE_FROM_SP : RULE_FROM_FP};
    bool simple = !row->is_signal_frame && cfa->kind == COLUMN_IS_OFFSET &&
                  (cfa->base == REGISTER_SP || cfa->base == REGISTER_FP) &&
                  fits_in_words(cfa->value, 1 << 28) &&
                  row->columns[REGISTER_SP].kind == COLUMN_SAME &&
                  reduce_column(&row->columns[REGISTER_FP], &rule.fp_offset) &&
                  reduce_column(return_column, &rule.return_offset) &&
                  (rule.return_offset || (HAS_LINK_REGISTER && row->return_column == REGISTER_RA));
    if (!simple)
        return (union rule){.kind = RULE_COMPLEX};
    rule.cfa_offset = (int64_t)cfa->value / 8;
    return rule;
}

static void store(struct rule_entry *entry, uint64_t key_xor_rule, uint64_t rule)
{
    atomic_store_explicit(&entry->key_xor_rule, key_xor_rule, memory_order_relaxed);
    atomic_store_explicit(&entry->rule, rule, memory_order_relaxed);
}

union rule rule_compute(const struct eh_frame *tables, uint64_t address, uint64_t key,
                        struct cfi_scratch *scratch)
{
    struct unwind_entry entry;
    union rule rule = {.kind = RULE_MISSING};
    if (eh_frame_find(tables, address, &entry) && cfi_compute_row(&entry, address, scratch))
        rule = reduce(&scratch->row);
    struct rule_entry *set = rule_cache_set(key);
    store(set + 1, set->key_xor_rule, set->rule);
    store(set, key ^ rule.bits, rule.bits);
    return rule;
}
