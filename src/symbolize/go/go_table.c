#include "symbolize/go/go_table.h"

#include "common/macros.h"

#include <string.h>

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

enum {
    NAME_AT = 4,
    FRAME_SIZES_AT = 16,
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    MAX_NAME_BYTES = 64 << 10
};

struct header {
    uint32_t magic;
    uint8_t padding[2], instruction_bytes, pointer_bytes;
    uint64_t function_count, file_count, text_start;
    uint64_t names_at, units_at, files_at, steps_at, functions_at;
};

/* 0 past the end. */
static uint32_t read_u32(const struct go_table *table, uint64_t at)
{
    uint32_t value = 0;
    if (at <= table->size - sizeof value)
        memcpy(&value, table->bytes + at, sizeof value);
    return value;
}

/* The index has a start and the place of a description for each function, then the last's end. */
static uint32_t start_of(const struct go_table *table, uint32_t index)
{
    return read_u32(table, table->functions_at + index * UINT64_C(8));
}

static void widen_header(struct header *header)
{
    uint32_t narrow[8];
    char *numbers = (char *)header + offsetof(struct header, function_count);
    memcpy(narrow, numbers, sizeof narrow);
    for (size_t i = 0; i < COUNT_OF(narrow); i++)
        memcpy(numbers + i * sizeof(uint64_t), &(uint64_t){narrow[i]}, sizeof(uint64_t));
}

bool go_table_open(struct go_table *table, const void *bytes, size_t size)
{
    struct header header;
    if (size < sizeof header || size > UINT32_MAX)
        return false;
    memcpy(&header, bytes, sizeof header);
    if (header.pointer_bytes == sizeof(uint32_t))
        widen_header(&header);
    if ((header.magic != MAGIC_OF_1_18 && header.magic != MAGIC_OF_1_20) ||
        (header.pointer_bytes != 4 && header.pointer_bytes != 8) ||
        header.function_count > size / 8 ||
        MAX(MAX(header.names_at, header.steps_at), header.functions_at) > size)
        return false;
    *table = (struct go_table){
        .bytes = bytes,
        .size = size,
        .function_count = header.function_count,
        .names_at = header.names_at,
        .steps_at = header.steps_at,
        .functions_at = header.functions_at,
        .instruction_bytes = header.instruction_bytes,
        .pointer_bytes = header.pointer_bytes,
        .flags_at = header.magic == MAGIC_OF_1_18 ? 37 : 41,
    };
    return true;
}

bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function)
{
    uint64_t at =
        table->functions_at + read_u32(table, table->functions_at + index * UINT64_C(8) + 4);
    uint64_t name_at = table->names_at + read_u32(table, at + NAME_AT);
    if (index >= table->function_count || at + table->flags_at >= table->size ||
        name_at >= table->size ||
        !memchr(table->bytes + name_at, '\0', MIN(table->size - name_at, MAX_NAME_BYTES)))
        return false;
    *function = (struct go_function){start_of(table, index),
                                     start_of(table, index + 1),
                                     (const char *)table->bytes + name_at,
                                     table->bytes[at + table->flags_at] & FLAG_TOP_FRAME,
                                     table->bytes[at + table->flags_at] & FLAG_WRITES_SP,
                                     read_u32(table, at + FRAME_SIZES_AT)};
    return function->start < function->end && function->name[0];
}

static uint32_t index_at(const struct go_table *table, uint64_t offset)
{
    uint32_t low = 0, high = table->function_count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(start_of(table, middle) <= offset ? &low : &high) = middle;
    }
    return low;
}

bool go_table_find(const struct go_table *table, uint64_t offset, struct go_function *function)
{
    return go_table_function(table, index_at(table, offset), function) &&
           offset >= function->start && offset < function->end;
}

bool go_table_find_parent(const struct go_table *table, uint64_t offset, struct go_function *parent)
{
    enum { MAX_DISTANCE = 8 };
    struct go_function closure;
    const char *suffix =
        go_table_find(table, offset, &closure) ? strstr(closure.name, ".func") : NULL;
    if (!suffix)
        return false;
    size_t length = suffix - closure.name;
    uint32_t index = index_at(table, offset);
    for (uint32_t i = index - MIN(index, MAX_DISTANCE); i <= index + MAX_DISTANCE; i++)
        if (go_table_function(table, i, parent) &&
            strncmp(parent->name, closure.name, length) == 0 && !parent->name[length])
            return true;
    return false;
}

static uint32_t read_varint(const struct go_table *table, uint64_t *at)
{
    uint32_t value = 0;
    for (int shift = 0; shift < 32 && *at < table->size; shift += 7) {
        uint8_t byte = table->bytes[(*at)++];
        value |= (uint32_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            break;
    }
    return value;
}

int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
                            uint64_t offset)
{
    /* Each step is a change of the size, with the sign in its low bit, and how far that holds. */
    uint32_t size = UINT32_MAX;
    uint64_t at = table->steps_at + function->frame_sizes, reach = function->start;
    for (uint32_t change; function->frame_sizes && (change = read_varint(table, &at));) {
        size += change & 1 ? ~(change >> 1) : change >> 1;
        reach += (uint64_t)read_varint(table, &at) * table->instruction_bytes;
        if (offset < reach)
            return (int32_t)size;
    }
    return -1;
}
