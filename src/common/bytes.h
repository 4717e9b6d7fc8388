/* memcpy and its kin, which signal-context code cannot call: a sanitizer or the host may have
 * replaced them. */
#ifndef WICK_COMMON_BYTES_H
#define WICK_COMMON_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

static inline void copy_bytes(void *to, const void *from, size_t size)
{
    char *out = to;
    const char *in = from;
    for (; size >= sizeof(uint64_t); size -= 8, in += 8, out += 8)
        *(unaligned_word *)out = *(const unaligned_word *)in;
    while (size-- > 0)
        *out++ = *in++;
}

static inline size_t text_length(const char *text, size_t limit)
{
    size_t length = 0;
    while (length < limit && text[length])
        length++;
    return length;
}

static inline bool bytes_equal(const void *a, const void *b, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (((const char *)a)[i] != ((const char *)b)[i])
            return false;
    return true;
}

#endif
