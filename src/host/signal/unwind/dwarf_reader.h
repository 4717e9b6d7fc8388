/* The one door through which unwind tables are read. Past the end, reads give 0 and set failed. */
#ifndef WICK_HOST_UNWIND_DWARF_READER_H
#define WICK_HOST_UNWIND_DWARF_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dwarf_reader {
    const uint8_t *next, *end;
    bool failed;
};

static inline size_t dwarf_remaining(const struct dwarf_reader *reader)
{
    return reader->end - reader->next;
}

/* Moves past size bytes, and returns a reader of them. */
static inline struct dwarf_reader dwarf_take(struct dwarf_reader *reader, uint64_t size)
{
    const uint8_t *start = reader->next;
    if (size > dwarf_remaining(reader)) {
        *reader = (struct dwarf_reader){reader->end, reader->end, true};
        return *reader;
    }
    reader->next += size;
    return (struct dwarf_reader){start, reader->next, reader->failed};
}

static inline uint64_t dwarf_unsigned(struct dwarf_reader *reader, unsigned size)
{
    struct dwarf_reader bytes = dwarf_take(reader, size);
    uint64_t value = 0;
    while (bytes.end > bytes.next)
        value = value << 8 | *--bytes.end;
    return value;
}

static inline int64_t dwarf_signed(struct dwarf_reader *reader, unsigned size)
{
    unsigned unused_bits = 64 - 8 * size;
    return (int64_t)(dwarf_unsigned(reader, size) << unused_bits) >> unused_bits;
}

static inline uint64_t dwarf_leb128(struct dwarf_reader *reader, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = dwarf_unsigned(reader, 1);
        value |= (byte & 0x7f) << shift;
    }
    return is_signed && shift < 64 && byte & 0x40 ? value | ~UINT64_C(0) << shift : value;
}

static inline uint64_t dwarf_uleb(struct dwarf_reader *reader)
{
    return dwarf_leb128(reader, false);
}

static inline uint64_t dwarf_sleb(struct dwarf_reader *reader)
{
    return dwarf_leb128(reader, true);
}

#endif
