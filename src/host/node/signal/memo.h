/* What is slow to find again in V8's heap. All threads share it, and any entry may be forgotten. */
#ifndef WICK_HOST_NODE_SIGNAL_MEMO_H
#define WICK_HOST_NODE_SIGNAL_MEMO_H

#include "host/signal/runtime.h"

enum { MEMO_ENTRIES = 1 << 16 };

/* Mixed with the value, the key also shows an entry that two threads wrote at once. */
struct memo_entry {
    _Atomic uint64_t key_and_value, value;
};
extern struct memo_entry *v8_memo;

enum memo_topic {
    MEMO_CODE_HEADER,
    MEMO_CODE_PAGE,
    MEMO_OTHER_PAGE,
    MEMO_SCRIPT,
    MEMO_SCRIPT_ID,
    MEMO_CONTENT,
    MEMO_LINE,
    MEMO_FRAME
};

/* A new recording has new keys. */
static inline uint64_t memo_key(enum memo_topic topic, uint64_t first, uint64_t second)
{
    uint64_t parts[] = {first, second, topic};
    return function_name_hash((struct text){(const char *)parts, sizeof parts},
                              (struct text){"", 0});
}

/* 0 if it is not known. */
static inline uint64_t memo_find(uint64_t key)
{
    const struct memo_entry *entry = &v8_memo[key % MEMO_ENTRIES];
    uint64_t value = atomic_load_explicit(&entry->value, memory_order_relaxed);
    return (atomic_load_explicit(&entry->key_and_value, memory_order_relaxed) ^ value) == key
               ? value
               : 0;
}

static inline void memo_keep(uint64_t key, uint64_t value)
{
    struct memo_entry *entry = &v8_memo[key % MEMO_ENTRIES];
    atomic_store_explicit(&entry->value, value, memory_order_relaxed);
    atomic_store_explicit(&entry->key_and_value, key ^ value, memory_order_relaxed);
}

#endif
