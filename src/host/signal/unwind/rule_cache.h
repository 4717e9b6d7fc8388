/* Nearly every CFI row reduces to one word, which is cached by frame word. That key names the
 * module's build rather than its address, so nothing here goes stale after a dlclose. */
#ifndef WICK_HOST_UNWIND_RULE_CACHE_H
#define WICK_HOST_UNWIND_RULE_CACHE_H

#include "host/signal/unwind/cfi.h"

#include <stdatomic.h>

enum rule_kind {
    RULE_FROM_SP, /* CFA = sp + cfa_offset */
    RULE_FROM_FP,
    RULE_ROOT,
    RULE_COMPLEX, /* needs the whole row */
    RULE_MISSING,
};

/* Offsets count words; the last two are from the CFA, and 0 means "not saved". */
union rule {
    struct {
        int32_t cfa_offset : 29;
        uint32_t kind : 3;
        int16_t return_offset, fp_offset;
    };
    uint64_t bits;
};
_Static_assert(sizeof(union rule) == 8, "four entries to a cache line");

enum { RULE_CACHE_BITS = 14 };

/* Threads race for entries without a lock: a torn pair fails the check. */
struct rule_entry {
    _Atomic uint64_t key_xor_rule, rule;
};
extern struct rule_entry rule_cache[1 << RULE_CACHE_BITS];

/* The first of the two entries where a key may be. */
static inline struct rule_entry *rule_cache_set(uint64_t key)
{
    return &rule_cache[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BITS) & ~UINT64_C(1)];
}

/* The host has evicted the cache since the last sample, whose frames are likely to come again.
 * Fetched together, their rules cost one miss instead of one each. */
static inline void rule_cache_prefetch(const uint64_t *keys, size_t count)
{
    for (size_t i = 0; i < MIN(count, 128); i++)
        __builtin_prefetch(rule_cache_set(keys[i]));
}

static inline bool rule_entry_holds(struct rule_entry *entry, uint64_t key, union rule *rule)
{
    rule->bits = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    return (atomic_load_explicit(&entry->key_xor_rule, memory_order_relaxed) ^ rule->bits) == key;
}

union rule rule_compute(const struct eh_frame *tables, uint64_t address, uint64_t key,
                        struct cfi_scratch *scratch);

static inline union rule rule_find(const struct eh_frame *tables, uint64_t address, uint64_t key,
                                   struct cfi_scratch *scratch)
{
    struct rule_entry *set = rule_cache_set(key);
    union rule rule;
    if (LIKELY(rule_entry_holds(set, key, &rule)) || rule_entry_holds(set + 1, key, &rule))
        return rule;
    return rule_compute(tables, address, key, scratch);
}

#endif
