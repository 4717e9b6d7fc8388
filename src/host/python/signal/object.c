#include "host/python/signal/object.h"

enum { MAX_NAME = 128, MAX_BASES = 8, MAX_ATTRIBUTES = 64, MAX_ENTRIES = 1 << 16 };

uint8_t object_byte(python_word_reader *read, uint64_t object, uint32_t offset)
{
    uint64_t address = object + offset;
    return read(address - address % WORD, 0) >> address % WORD * 8;
}

uint64_t object_peek(uint64_t object, uint32_t offset)
{
    uint64_t word = 0;
    runtime_peek(&word, object + offset, sizeof word);
    return word;
}

/* It reads whole aligned words, which never reach into a page that the text does not. */
static bool has_bytes(python_word_reader *read, uint64_t address, const char *bytes, size_t count)
{
    uint64_t word = 0;
    for (size_t i = 0; i < count; i++, address++) {
        if (i == 0 || address % WORD == 0)
            word = read(address - address % WORD, 0);
        if ((uint8_t)(word >> address % WORD * 8) != (uint8_t)bytes[i])
            return false;
    }
    return true;
}

static bool type_is(python_word_reader *read, uint64_t type, const char *name)
{
    return has_bytes(read, object_field(read, type, TYPE_NAME), name,
                     text_length(name, MAX_NAME) + 1);
}

bool object_type_is(python_word_reader *read, uint64_t object, const char *name)
{
    uint64_t type = object ? read(object, python.at.type) : 0;
    return type && type_is(read, type, name);
}

static enum object_kind find_kind(python_word_reader *read, uint64_t type)
{
    static const struct {
        char name[31];
        uint8_t kind;
    } kinds[] = {
        {"coroutine", OBJECT_COROUTINE},
        {"generator", OBJECT_GENERATOR},
        {"async_generator", OBJECT_ASYNC_GENERATOR},
        {"async_generator_asend", OBJECT_WRAPPER},
        {"async_generator_athrow", OBJECT_WRAPPER},
        {"coroutine_wrapper", OBJECT_WRAPPER},
        {"anext_awaitable", OBJECT_WRAPPER},
        {"function", OBJECT_FUNCTION},
        {"method", OBJECT_METHOD},
        {"builtin_function_or_method", OBJECT_BUILTIN},
        {"TaskWakeupMethWrapper", OBJECT_WAKEUP},
        {"functools.partial", OBJECT_PARTIAL},
        {"cell", OBJECT_CELL},
        {"set", OBJECT_SET},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (type_is(read, type, kinds[i].name))
            return kinds[i].kind;
    for (int i = 0; type && i < MAX_BASES; i++, type = object_field(read, type, TYPE_BASE)) {
        if (type_is(read, type, "_asyncio.Task"))
            return OBJECT_TASK;
        if (type_is(read, type, "_asyncio.Future"))
            return OBJECT_FUTURE;
    }
    return OBJECT_OTHER;
}

enum object_kind object_kind(python_word_reader *read, uint64_t object)
{
    enum { KNOWN_TYPES = 127 };
    static _Atomic uint64_t known[KNOWN_TYPES]; /* a type's address, above a byte for its kind */
    uint64_t type = object ? read(object, python.at.type) : 0;
    if (!type)
        return OBJECT_OTHER;
    uint64_t entry = known[type % KNOWN_TYPES];
    if (entry >> 8 != type)
        known[type % KNOWN_TYPES] = entry = type << 8 | find_kind(read, type);
    return entry & UINT8_MAX;
}

bool string_locate(uint64_t string, python_word_reader *read_word, struct wide_text *text)
{
    enum { WIDTH_BITS = 7, IS_COMPACT = 8, IS_ASCII = 16, MAX_LENGTH = 4096 };
    uint32_t state =
        (uint32_t)read_word(string, python.at.string.state) >> python.string_width_shift;
    uint64_t data = string + python.at.string.ascii_data;
    if (!(state & IS_COMPACT)) /* an instance of a subclass */
        data = read_word(data, python.wide_data_distance);
    else if (read_word(string, python.at.type) != python.string_type)
        return false;
    else if (!(state & IS_ASCII))
        data += python.wide_data_distance;
    uint64_t length = read_word(string, python.at.string.length);
    *text = (struct wide_text){(const void *)data, MIN(length, MAX_LENGTH), state & WIDTH_BITS};
    return text->unit_bytes == 1 || text->unit_bytes == 2 || text->unit_bytes == 4;
}

bool text_begins_with(struct wide_text text, const char *start)
{
    size_t length = text_length(start, MAX_PLAIN_NAME);
    return text.unit_bytes == 1 && text.length >= length && bytes_equal(text.units, start, length);
}

bool string_ends_with(python_word_reader *read, uint64_t string, const char *ending)
{
    struct wide_text text;
    size_t length = text_length(ending, MAX_NAME);
    if (!string || !string_locate(string, read, &text) || text.length < length)
        return false;
    uint64_t start = (uintptr_t)text.units + (text.length - length) * text.unit_bytes;
    if (text.unit_bytes == 1)
        return has_bytes(read, start, ending, length);
    for (size_t i = 0; i < length; i++)
        if (!has_bytes(read, start + i * text.unit_bytes, (char[4]){ending[i]}, text.unit_bytes))
            return false;
    return true;
}

bool string_equals(python_word_reader *read, uint64_t string, const char *text)
{
    return string && read(string, python.at.string.length) == text_length(text, MAX_NAME) &&
           string_ends_with(read, string, text);
}

uint64_t function_code(python_word_reader *read, uint64_t function)
{
    return object_kind(read, function) == OBJECT_FUNCTION
               ? object_field(read, function, python.minor == 9 ? 0 : 4)
               : 0;
}

bool code_is(python_word_reader *read, uint64_t code, const char *file, const char *function)
{
    /* In every version the plain name follows the file. */
    return string_equals(read, read(code, python.at.code.file + WORD), function) &&
           string_ends_with(read, read(code, python.at.code.file), file);
}

uint64_t sequence_length(python_word_reader *read, uint64_t sequence)
{
    return sequence ? object_field(read, sequence, 0) : 0;
}

uint64_t tuple_item(python_word_reader *read, uint64_t tuple, uint32_t index)
{
    return object_field(read, tuple, (python.minor < 14 ? 1 : 2) + index);
}

uint64_t list_item(python_word_reader *read, uint64_t list, uint32_t index)
{
    return read(object_field(read, list, 1), index * WORD);
}

/* A deque has its length, its first and last blocks, and the first item's index. A block's items
 * follow one link. */
uint64_t deque_only_item(python_word_reader *read, uint64_t deque)
{
    enum { ITEMS_PER_BLOCK = 64 };
    if (!object_type_is(read, deque, "collections.deque") || sequence_length(read, deque) != 1)
        return 0;
    uint64_t index = object_field(read, deque, 3);
    return index < ITEMS_PER_BLOCK ? read(object_field(read, deque, 1), (1 + index) * WORD) : 0;
}

uint64_t set_length(python_word_reader *read, uint64_t set)
{
    return object_field(read, set, 1);
}

struct set_table set_table_of(python_word_reader *read, uint64_t set)
{
    return (struct set_table){object_field(read, set, 3), object_field(read, set, 2) + 1};
}

/* The entries follow a table of indexes. One that has a hash has its key after that. */
static struct entries find_entries(python_word_reader *read, uint64_t keys, uint64_t values)
{
    enum { WITHOUT_HASH = 2 * WORD, WITH_HASH = 3 * WORD };
    uint64_t size = keys ? read(keys, WORD) : 0;
    if (!size)
        return (struct entries){0};
    if (python.minor < 11) {
        uint64_t index_bytes = size * (size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4);
        return (struct entries){keys + 48 + index_bytes, MIN(read(keys, 32), MAX_ENTRIES),
                                WITH_HASH, values};
    }
    uint64_t first = keys + 32 + (UINT64_C(1) << (size >> 8 & 63));
    bool has_hashes = (size >> 16 & UINT8_MAX) == 0;
    /* From 3.13 an array of values starts with its size. */
    return (struct entries){has_hashes ? first + WORD : first, MIN(read(keys, 24), MAX_ENTRIES),
                            has_hashes ? WITH_HASH : WITHOUT_HASH,
                            values && python.minor >= 13 ? values + WORD : values};
}

struct entries dict_entries(python_word_reader *read, uint64_t dict)
{
    return dict ? find_entries(read, object_field(read, dict, 2), object_field(read, dict, 3))
                : (struct entries){0};
}

uint64_t entry_key(python_word_reader *read, const struct entries *entries, uint32_t index)
{
    return read(entries->first_key + index * entries->stride, 0);
}

uint64_t entry_value(python_word_reader *read, const struct entries *entries, uint32_t index)
{
    return entries->values ? read(entries->values, index * WORD)
                           : read(entries->first_key + index * entries->stride, WORD);
}

static uint64_t find_value(python_word_reader *read, struct entries entries, const char *key)
{
    for (uint32_t i = 0; i < entries.count; i++)
        if (string_equals(read, entry_key(read, &entries, i), key))
            return entry_value(read, &entries, i);
    return 0;
}

uint64_t dict_find(python_word_reader *read, uint64_t dict, const char *key)
{
    return find_value(read, dict_entries(read, dict), key);
}

/* An object has no dict until something asks for one. Its type then has the keys, which all its
 * instances share, and the object an array of values. */
static struct entries find_attributes(python_word_reader *read, uint64_t object)
{
    enum { DICT_OFFSET_IN_TYPE = 288, KEYS_IN_TYPE_OF_3_11 = 856, KEYS_IN_TYPE = 864 };
    uint32_t header = field_offset(0);
    bool is_free_threaded = header > 2 * WORD;
    uint64_t type = read(object, python.at.type);
    /* A subclass of a type in C has its dict where that type says. */
    int64_t offset = (int64_t)read(type, header - 2 * WORD + DICT_OFFSET_IN_TYPE);
    if (offset > 0 || python.minor < 11)
        return dict_entries(read, offset > 0 ? read(object, offset) : 0);
    uint64_t dict = read(object - (is_free_threaded ? WORD : 3 * WORD), 0);
    bool holds_values = python.minor == 12 && dict % 2;
    if (dict && !holds_values)
        return dict_entries(read, dict);
    if (python.minor == 11)
        return find_entries(read, read(type, header + KEYS_IN_TYPE_OF_3_11),
                            read(object - 4 * (uint64_t)WORD, 0));
    return find_entries(read, read(type, header + KEYS_IN_TYPE + (python.minor >= 15 ? WORD : 0)),
                        holds_values ? dict + 1 : object + object_field(read, type, TYPE_SIZE));
}

uint64_t object_attribute(python_word_reader *read, uint64_t object, const char *name)
{
    struct entries entries = object ? find_attributes(read, object) : (struct entries){0};
    entries.count = MIN(entries.count, MAX_ATTRIBUTES);
    return find_value(read, entries, name);
}

bool object_may_have(python_word_reader *read, uint64_t object, const char *name)
{
    return object_attribute(read, object, name) ||
           (object && find_attributes(read, object).count > MAX_ATTRIBUTES);
}

uint64_t object_slot(python_word_reader *read, uint64_t object, const char *name)
{
    enum { MEMBER_BYTES = 40, MEMBER_OFFSET = 16 }; /* of a PyMemberDef, which starts with a name */
    uint64_t member = object ? object_field(read, read(object, python.at.type), TYPE_MEMBERS) : 0;
    for (int i = 0; member && read(member, 0) && i < MAX_ATTRIBUTES; i++, member += MEMBER_BYTES)
        if (has_bytes(read, read(member, 0), name, text_length(name, MAX_NAME) + 1))
            return read(object, read(member, MEMBER_OFFSET));
    return 0;
}
