#include "host/python/signal/code.h"

#include "host/python/signal/layout.h"
#include "host/python/signal/object.h"
#include "host/python/signal/string_code.h"
#include "host/signal/runtime.h"

bool code_position_of(python_word_reader *read, uint64_t frame, struct code_position *position)
{
    uint64_t code = read(frame, python.at.frame.code) & ~UINT64_C(3);
    if (!code || read(code, python.at.type) != python.code_type)
        return false;
    position->code = code;
    if (python.minor < 11) {
        position->offset = (int64_t)(int32_t)read(frame, python.at.frame.instruction) *
                           (python.minor == 10 ? 2 : 1);
        return true;
    }
    uint64_t bytecode = code + python.at.code.bytecode;
    /* Free threads each run a copy, which follows the array's size. */
    uint32_t copy =
        python.at.code.bytecode_copies ? (int32_t)read(frame, python.at.frame.bytecode_copy) : 0;
    if (copy)
        bytecode = read(read(code, python.at.code.bytecode_copies), 8 + 8 * copy);
    position->offset = (int64_t)(read(frame, python.at.frame.instruction) - bytecode);
    return true;
}

bool code_is_shim(uint64_t code)
{
    return python_word(code, python.at.code.name) == python_word(code, python.at.code.file) &&
           !python_int(code, python.at.code.first_line);
}

static bool read_string(uint64_t string, struct wide_text *text)
{
    return string_locate(string, python_word, text);
}

/* Each returns how far below the first line an instruction is. One that has no line gets the last
 * one's. */

/* 3.9: pairs of the distance to the next entry, in bytes and in lines. */
static int32_t lines_by_distances(const uint8_t *next, const uint8_t *end, int64_t offset)
{
    int32_t lines = 0;
    for (; next + 1 < end && (offset -= next[0]) >= 0; next += 2)
        lines += (int8_t)next[1];
    return lines;
}

/* 3.10: pairs of a range's bytes, and its distance in lines from the last. */
static int32_t lines_by_ranges(const uint8_t *next, const uint8_t *end, int64_t offset)
{
    enum { NO_LINE = -128 };
    int32_t lines = 0;
    for (; next + 1 < end && offset >= 0; offset -= next[0], next += 2)
        lines += (int8_t)next[1] == NO_LINE ? 0 : (int8_t)next[1];
    return lines;
}

static int32_t read_signed_varint(const uint8_t *next, const uint8_t *end)
{
    uint32_t value = 0;
    for (int shift = 0; next < end && shift < 32; shift += 6) {
        value |= (uint32_t)(*next & 63) << shift;
        if (!(*next++ & 64))
            break;
    }
    return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

/* From 3.11: each entry starts with a byte that has its top bit set, its kind and its length. */
static int32_t lines_by_locations(const uint8_t *next, const uint8_t *end, int64_t offset)
{
    enum { SAME_LINE = 10, WITH_VARINT = 13, NO_LINE = 15 };
    int32_t lines = 0;
    for (; next < end && offset >= 0; next++) {
        if (!(*next & 0x80))
            continue;
        int kind = *next >> 3 & 15;
        if (kind > SAME_LINE && kind < NO_LINE)
            lines += kind < WITH_VARINT ? kind - SAME_LINE : read_signed_varint(next + 1, end);
        offset -= 2 * (int64_t)((*next & 7) + 1);
    }
    return lines;
}

static uint32_t find_line(struct code_position position, int32_t first_line)
{
    enum { MAX_TABLE_BYTES = 1 << 20 }; /* which takes a millisecond to read */
    uint64_t table = python_word(position.code, python.at.code.line_table);
    const uint8_t *start = (const uint8_t *)(table + python.at.bytes.data);
    uint64_t size = python_word(table, python.at.bytes.size);
    if (size > MAX_TABLE_BYTES)
        return 0;
    int32_t lines =
        (python.minor == 9    ? lines_by_distances
         : python.minor == 10 ? lines_by_ranges
                              : lines_by_locations)(start, start + size, position.offset);
    return MAX(first_line + lines, 0);
}

/* The text of `python -c` is the one string whose top level has only shims above it. Those
 * have no code object, except in 3.12. */
static bool is_main_text(uint64_t frame, struct wide_text name)
{
    enum { MAX_SHIMS = 2 };
    if (!frame || !text_begins_with(name, "<module>"))
        return false;
    for (int shims = 0; (frame = python_word(frame, python.at.frame.previous)); shims++) {
        struct code_position caller;
        if (shims == MAX_SHIMS ||
            (code_position_of(python_word, frame, &caller) &&
             !string_equals(python_word, python_word(caller.code, python.at.code.file), "<shim>")))
            return false;
    }
    return true;
}

uint64_t code_frame_word(struct code_position position, uint64_t frame, enum frame_flag flags)
{
    struct wide_text name, file;
    if (!read_string(python_word(position.code, python.at.code.name), &name) ||
        !read_string(python_word(position.code, python.at.code.file), &file))
        return 0;
    int32_t first_line = python_int(position.code, python.at.code.first_line);
    uint32_t id = is_file_of_string(file) && !is_main_text(frame, name)
                      ? string_function_name(position.code, frame, name, file)
                      : function_name_in_script(FUNCTION_PYTHON, first_line, name, file);
    return id ? word_of_function(id, find_line(position, first_line), flags) : WORD_SKIPPED;
}
