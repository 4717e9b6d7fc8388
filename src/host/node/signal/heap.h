/* Reads V8's heap, whose collector may be moving any object. All reads may fault. A value is a
 * pointer if its lowest bit is set, and otherwise an integer in its upper half. */
#ifndef WICK_HOST_NODE_SIGNAL_HEAP_H
#define WICK_HOST_NODE_SIGNAL_HEAP_H

#include "host/signal/runtime.h"

struct v8_layout {
    int major;
    struct {
        int first_function, last_function, shared, script, debug_info, scope, bytecode, code,
            instructions, bytes, trusted_bytes;
        int array, elements, double_elements;
        int promise, reaction, capability, async_function, async_generator, request;
    } type;
    struct {
        int wasm, regexp, builtin_exit;
    } frame_type;

    /* Offsets in bytes: */
    int function_shared, function_context, shared_flags, reaction_next;
    int code_deoptimization, code_positions, code_flags, code_size, instructions_header;
    int bytecode_positions, bytecode_data;

    /* Indexes: */
    int scope_variables;
    int deoptimization_shared, deoptimization_literals, deoptimization_inlining;

    bool knows_promises; /* their types, and function_context */
    int baseline_kind;   /* code of the kinds above it is optimized */

    /* A row of opcodes for each of three widths of operands. NULL in a stripped build. */
    const uint8_t *bytecode_sizes;
    size_t opcode_count;

    uint64_t worker_vtable; /* of Node's Worker class, or 0 */

    char perf_map[32]; /* its path */
};
extern struct v8_layout v8;

/* The same in every version. */
enum { ARRAY_LENGTH = 8, ARRAY_DATA = 16, MAP_TYPE = 12, FIRST_NON_STRING_TYPE = 128 };

enum { LARGEST_REGULAR_OBJECT = 128 << 10 }; /* bytes; a larger one has pages of its own */

static inline bool is_object(uint64_t value)
{
    return value & 1;
}

static inline int32_t small_integer(uint64_t value)
{
    return (int32_t)(value >> 32);
}

static inline uint64_t raw_field(uint64_t object, int64_t offset)
{
    return *(const volatile uint64_t *)(object - 1 + offset);
}

static inline int32_t int_field(uint64_t object, int64_t offset)
{
    return *(const volatile int32_t *)(object - 1 + offset);
}

/* An object that has been moved has its new address in place of its map. */
static inline uint64_t settled(uint64_t value)
{
    enum { WEAK_BIT = 2 };
    if (!is_object(value))
        return value;
    value &= ~(uint64_t)WEAK_BIT;
    uint64_t map = raw_field(value, 0);
    return is_object(map) ? value : map + 1;
}

static inline uint64_t field(uint64_t object, int64_t offset)
{
    return settled(raw_field(object, offset));
}

static inline uint64_t element(uint64_t array, int64_t index)
{
    return field(array, ARRAY_DATA + 8 * index);
}

static inline int32_t length_of(uint64_t array)
{
    return small_integer(raw_field(array, ARRAY_LENGTH));
}

/* -1 for an integer. */
static inline int type_of(uint64_t value)
{
    return is_object(value) ? (uint16_t)int_field(raw_field(settled(value), 0), MAP_TYPE) : -1;
}

static inline bool is_string(uint64_t value)
{
    return (unsigned)type_of(value) < FIRST_NON_STRING_TYPE;
}

/* Fails if it is no string, or is in several pieces. */
bool string_text(uint64_t string, struct wide_text *text);

/* In UTF-8, from any number of pieces. Returns how many bytes, which is 0 for what is no string. */
size_t string_copy(uint64_t string, char *out, size_t room);

#endif
