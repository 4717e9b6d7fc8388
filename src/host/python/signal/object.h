/* CPython's ordinary objects: their types, strings, dicts and attributes. Each function reads
 * through the python_word_reader that it is given, and may fault if that does. */
#ifndef WICK_HOST_PYTHON_SIGNAL_OBJECT_H
#define WICK_HOST_PYTHON_SIGNAL_OBJECT_H

#include "host/python/signal/layout.h"
#include "host/signal/runtime.h"

#include <stddef.h>

enum { WORD = sizeof(uint64_t) };
enum {
    TYPE_NAME = 1,
    TYPE_SIZE = 2,
    TYPE_DESTRUCTOR = 4,
    TYPE_MEMBERS = 28,
    TYPE_BASE = 30
}; /* for object_field */

/* The types that lie between a task and what it awaits. */
enum object_kind {
    OBJECT_OTHER,
    OBJECT_COROUTINE,
    OBJECT_GENERATOR,
    OBJECT_ASYNC_GENERATOR,
    OBJECT_WRAPPER, /* its first field is the awaitable that it drives */
    OBJECT_FUNCTION,
    OBJECT_METHOD,
    OBJECT_BUILTIN,
    OBJECT_WAKEUP, /* of a task, before 3.10 */
    OBJECT_PARTIAL,
    OBJECT_CELL,
    OBJECT_SET,
    OBJECT_FUTURE, /* these two also stand for subclasses */
    OBJECT_TASK,
};

/* The offset of the word with this index after an object's header, which is longer without the
 * GIL. */
static inline uint32_t field_offset(uint32_t index)
{
    return python.at.type + (1 + index) * WORD;
}

static inline uint64_t object_field(python_word_reader *read, uint64_t object, uint32_t index)
{
    return read(object, field_offset(index));
}

uint8_t object_byte(python_word_reader *read, uint64_t object, uint32_t offset);

/* Reads through the kernel, and gives 0 for what is not readable. */
python_word_reader object_peek;

/* object may be 0. */
enum object_kind object_kind(python_word_reader *read, uint64_t object);

/* Unlike object_kind it remembers nothing, so the object may be a guess. */
bool object_type_is(python_word_reader *read, uint64_t object, const char *name);

/* Finds where a str keeps its characters, and reads none of them. */
bool string_locate(uint64_t string, python_word_reader *read_word, struct wide_text *text);

/* False for a text that has any character beyond Latin-1. */
bool text_begins_with(struct wide_text text, const char *start);

/* For ASCII texts. */
bool string_equals(python_word_reader *read, uint64_t string, const char *text);
bool string_ends_with(python_word_reader *read, uint64_t string, const char *ending);

/* For an int of two digits of 30 bits, as an address or a thread's identifier is. */
static inline uint64_t int_as_address(python_word_reader *read, uint64_t number)
{
    uint64_t digits = object_field(read, number, 1);
    return digits >> 32 << 30 | (uint32_t)digits;
}

/* Gives 0 for anything but a function that is written in Python. */
uint64_t function_code(python_word_reader *read, uint64_t function);

/* Whether the code object is of this function, without its class, in a file with this ending. */
bool code_is(python_word_reader *read, uint64_t code, const char *file, const char *function);

/* Of a tuple or a list, which may be 0. */
uint64_t sequence_length(python_word_reader *read, uint64_t sequence);
uint64_t tuple_item(python_word_reader *read, uint64_t tuple, uint32_t index);
uint64_t list_item(python_word_reader *read, uint64_t list, uint32_t index);

/* Gives 0 for anything but a deque of one item. */
uint64_t deque_only_item(python_word_reader *read, uint64_t deque);

/* Each entry is a key and its hash. A key is 0 in an unused entry, and a dummy in a deleted one,
 * whose hash is -1. */
struct set_table {
    uint64_t entries, count;
};
struct set_table set_table_of(python_word_reader *read, uint64_t set);
uint64_t set_length(python_word_reader *read, uint64_t set);

/* The entries of a dict or of an object's attributes. A deleted one has no key or no value. */
struct entries {
    uint64_t first_key, count, stride;
    uint64_t values; /* an array; without it, each value follows its key */
};
struct entries dict_entries(python_word_reader *read, uint64_t dict);
uint64_t entry_key(python_word_reader *read, const struct entries *entries, uint32_t index);
uint64_t entry_value(python_word_reader *read, const struct entries *entries, uint32_t index);

/* Each gives 0 if there is none. */
uint64_t dict_find(python_word_reader *read, uint64_t dict, const char *key);
uint64_t object_attribute(python_word_reader *read, uint64_t object, const char *name);
uint64_t object_slot(python_word_reader *read, uint64_t object,
                     const char *name); /* of __slots__ */

/* True also for an object with more attributes than are searched. */
bool object_may_have(python_word_reader *read, uint64_t object, const char *name);

#endif
