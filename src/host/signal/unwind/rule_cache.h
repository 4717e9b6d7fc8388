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

static inline uint64_t rule_hash(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15);
}

/* The first of the two entries where a key may be. */
static inline struct rule_entry *rule_cache_set(uint64_t key)
{
    return &rule_cache[rule_hash(key) >> (64 - RULE_CACHE_BITS) & ~UINT64_C(1)];
}

static inline bool rule_entry_holds(struct rule_entry *entry, uint64_t key, union rule *rule)
{
    rule->bits = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    return (atomic_load_explicit(&entry->key_xor_rule, memory_order_relaxed) ^ rule->bits) == key;
}

union rule rule_compute(const struct eh_frame *tables, uint64_t address, uint64_t key,
                        struct cfi_scratch *scratch);

/* A thread's own latest rules. Between two samples a large program evicts the TLB, and a stack's
 * rules in the shared cache lie on as many pages as it has frames. */
enum { RECENT_RULE_BITS = 9 };

struct recent_rule {
    uint64_t key;
    union rule rule;
};

static inline union rule rule_find(struct recent_rule *recents, const struct eh_frame *tables,
                                   uint64_t address, uint64_t key, struct cfi_scratch *scratch)
{
    struct recent_rule *recent = &recents[rule_hash(key) >> (64 - RECENT_RULE_BITS)];
    if (LIKELY(recent->key == key))
        return recent->rule;
    struct rule_entry *set = rule_cache_set(key);
    union rule rule;
    if (!rule_entry_holds(set, key, &rule) && !rule_entry_holds(set + 1, key, &rule))
        rule = rule_compute(tables, address, key, scratch);
    *recent = (struct recent_rule){key, rule};
    return rule;
}

/* The last sample's frames are likely to come again. Fetched together, they cost one miss. */
static inline void rule_prefetch(const struct recent_rule *recents, const uint64_t *keys,
                                 size_t count)
{
    for (size_t i = 0; i < MIN(count, 128); i++)
        __builtin_prefetch(&recents[rule_hash(keys[i]) >> (64 - RECENT_RULE_BITS)]);
}

#endif
