/* Nearly every CFI row reduces to one word, which is cached by frame word. That key names the
 * module's build rather than its address, so nothing here goes stale after a dlclose.
 *
 * Between two samples a large program evicts all of this from the CPU's caches, so a walk costs
 * what its loads from memory do. An entry therefore holds for a row's whole range, which spares
 * searches in the unwind tables, and each thread keeps its latest rules close together. */
#ifndef WICK_HOST_UNWIND_RULE_CACHE_H
#define WICK_HOST_UNWIND_RULE_CACHE_H

#include "host/signal/unwind/cfi.h"

enum rule_kind {
    RULE_FROM_SP, /* CFA = sp + cfa_offset */
    RULE_FROM_FP,
    RULE_ROOT,
    RULE_COMPLEX, /* needs the whole row */
    RULE_MISSING,
};

enum { CFA_OFFSET_BITS = 23, SAVE_OFFSET_BITS = 14, RECENT_RULE_BITS = 9, RECENT_BLOCK_BITS = 5 };

/* Offsets count words. */
union rule {
    struct {
        int64_t cfa_offset : CFA_OFFSET_BITS;
        int64_t return_offset : SAVE_OFFSET_BITS; /* from the CFA; 0 means "not saved" */
        int64_t fp_offset : SAVE_OFFSET_BITS;     /* likewise */
        uint64_t kind : 3;
        uint64_t span : 10; /* how many bytes of code it holds for */
    };
    uint64_t bits;
};
_Static_assert(sizeof(union rule) == 8, "it is cached as one word");

struct rule_range {
    uint64_t first_key;
    union rule rule;
};

/* The unwind rules that one thread has used most recently. */
struct recent_rules {
    struct rule_range ranges[1 << RECENT_RULE_BITS];
};

static inline uint64_t rule_hash(uint64_t value)
{
    return value * UINT64_C(0x9e3779b97f4a7c15);
}

static inline bool rule_range_holds(struct rule_range range, uint64_t key)
{
    return key - range.first_key < range.rule.span;
}

static inline struct rule_range *recent_rule_of(struct recent_rules *recent, uint64_t key)
{
    return &recent->ranges[rule_hash(key >> RECENT_BLOCK_BITS) >> (64 - RECENT_RULE_BITS)];
}

/* Faults the shared cache in, once. A few walks would touch most of its pages, and take two faults
 * for each: one to read and one to write. */
void rule_cache_prepare(void);

/* From the cache that all threads share, or else from the tables. key is the address's word. */
struct rule_range rule_find_shared(const struct eh_frame *tables, uint64_t address, uint64_t key,
                                   struct cfi_scratch *scratch);

static inline union rule rule_find(struct recent_rules *recent, const struct eh_frame *tables,
                                   uint64_t address, uint64_t key, struct cfi_scratch *scratch)
{
    struct rule_range *range = recent_rule_of(recent, key);
    if (UNLIKELY(!rule_range_holds(*range, key)))
        *range = rule_find_shared(tables, address, key, scratch);
    return range->rule;
}

#endif
