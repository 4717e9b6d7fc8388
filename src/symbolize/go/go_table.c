#include "symbolize/go/go_table.h"

#include "common/macros.h"

#include <string.h>

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

/* In a function's description: */
enum { NAME_AT = 4, FRAME_SIZES_AT = 16, FILES_AT = 20, LINES_AT = 24, LIST_COUNT_AT = 28 };
enum { UNIT_AT = 32, START_LINE_AT = 36 };
enum { FLAGS_FROM_END = 3, EXTRA_COUNT_FROM_END = 1 };

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2, MAX_NAME_BYTES = 64 << 10 };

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

/* NULL unless it ends within the table. */
static const char *text_at(const struct go_table *table, uint64_t at)
{
    return at < table->size &&
                   memchr(table->bytes + at, '\0', MIN(table->size - at, MAX_NAME_BYTES))
               ? (const char *)table->bytes + at
               : NULL;
}

/* Of the fixed part of a function's description. */
static uint64_t end_of_description(const struct go_table *table, uint64_t at)
{
    return at + (table->has_start_lines ? 44 : 40);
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
        header.function_count > size / 8 || MAX(header.units_at, header.files_at) > size ||
        MAX(MAX(header.names_at, header.steps_at), header.functions_at) > size)
        return false;
    *table = (struct go_table){
        .bytes = bytes,
        .size = size,
        .function_count = header.function_count,
        .names_at = header.names_at,
        .units_at = header.units_at,
        .files_at = header.files_at,
        .steps_at = header.steps_at,
        .functions_at = header.functions_at,
        .instruction_bytes = header.instruction_bytes,
        .pointer_bytes = header.pointer_bytes,
        .has_start_lines = header.magic != MAGIC_OF_1_18,
    };
    return true;
}

bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function)
{
    uint64_t at =
        table->functions_at + read_u32(table, table->functions_at + index * UINT64_C(8) + 4);
    const char *name = text_at(table, table->names_at + read_u32(table, at + NAME_AT));
    if (index >= table->function_count || end_of_description(table, at) > table->size || !name)
        return false;
    uint8_t flags = table->bytes[end_of_description(table, at) - FLAGS_FROM_END];
    *function = (struct go_function){start_of(table, index), start_of(table, index + 1), name,
                                     flags & FLAG_TOP_FRAME, flags & FLAG_WRITES_SP,     at};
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

/* A function has lists that give a value for each of its instructions. field_at is where its
 * description points to one. Returns -1 for no value. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint64_t field_at, uint64_t offset)
{
    /* Each step is a change of the value, with the sign in its low bit, and how far that holds. */
    uint32_t value = UINT32_MAX, list = read_u32(table, field_at);
    uint64_t at = table->steps_at + list, reach = function->start;
    for (bool is_first = true; list; is_first = false) {
        uint32_t change = read_varint(table, &at);
        if (!change && !is_first)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        reach += (uint64_t)read_varint(table, &at) * table->instruction_bytes;
        if (offset < reach)
            return (int32_t)value;
    }
    return -1;
}

int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
                            uint64_t offset)
{
    return value_at(table, function, function->at + FRAME_SIZES_AT, offset);
}

static struct go_frame place_at(const struct go_table *table, const struct go_function *function,
                                uint64_t offset)
{
    int32_t file = value_at(table, function, function->at + FILES_AT, offset);
    int32_t line = value_at(table, function, function->at + LINES_AT, offset);
    if (file < 0 || line < 0)
        return (struct go_frame){0};
    uint64_t number = (uint64_t)read_u32(table, function->at + UNIT_AT) + (uint32_t)file;
    return (struct go_frame){
        .file = text_at(table, table->files_at + read_u32(table, table->units_at + 4 * number)),
        .line = line};
}

struct inlined_call {
    uint32_t name, caller_offset, start_line;
};

static bool read_inlined_call(const struct go_table *table, const struct go_function *function,
                              int32_t index, struct inlined_call *call)
{
    enum { EXTRA_OF_INLINED_CALLS = 3, ENTRY_BYTES = 16, OLD_ENTRY_BYTES = 20 };
    uint64_t end = end_of_description(table, function->at);
    uint64_t lists = read_u32(table, function->at + LIST_COUNT_AT);
    size_t size = table->has_start_lines ? ENTRY_BYTES : OLD_ENTRY_BYTES;
    uint64_t entry_end =
        read_u32(table, end + 4 * (lists + EXTRA_OF_INLINED_CALLS)) + (index + UINT64_C(1)) * size;
    if (table->bytes[end - EXTRA_COUNT_FROM_END] <= EXTRA_OF_INLINED_CALLS ||
        entry_end > table->extra_size)
        return false;
    /* An entry ends with those fields that it has. */
    size_t known =
        table->has_start_lines ? sizeof *call : offsetof(struct inlined_call, start_line);
    *call = (struct inlined_call){0};
    memcpy(call, table->extra_bytes + entry_end - known, known);
    return true;
}

static size_t read_frames(const struct go_table *table, const struct go_function *function,
                          uint64_t offset, struct go_frame *frames, size_t room)
{
    enum { LIST_OF_INLINED_CALLS = 2 };
    bool has_inlined = read_u32(table, function->at + LIST_COUNT_AT) > LIST_OF_INLINED_CALLS;
    uint64_t list_at =
        end_of_description(table, function->at) + sizeof(uint32_t) * LIST_OF_INLINED_CALLS;
    for (struct go_frame *frame = frames; frame < frames + room; frame++) {
        *frame = place_at(table, function, offset);
        int32_t index = has_inlined ? value_at(table, function, list_at, offset) : -1;
        if (index < 0) {
            frame->name = function->name;
            if (table->has_start_lines)
                frame->start_line = read_u32(table, function->at + START_LINE_AT);
            return frame + 1 - frames;
        }
        struct inlined_call call;
        if (!read_inlined_call(table, function, index, &call) ||
            !(frame->name = text_at(table, table->names_at + call.name)))
            break;
        frame->start_line = call.start_line;
        offset = (uint64_t)function->start + call.caller_offset;
    }
    return 0;
}

size_t go_table_frames(const struct go_table *table, const struct go_function *function,
                       uint64_t offset, struct go_frame *frames, size_t room)
{
    /* The table names the file of each instruction, which `//line` or a slip of the inliner can
     * make another than the function's. */
    size_t count = read_frames(table, function, function->start, frames, room);
    const char *file = count ? frames[count - 1].file : NULL;
    count = read_frames(table, function, offset, frames, room);
    struct go_frame *own = count ? &frames[count - 1] : NULL;
    if (own && file && (!own->file || strcmp(own->file, file) != 0)) {
        own->file = file;
        own->line = 0;
    }
    return count;
}
