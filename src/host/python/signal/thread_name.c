/* The name is the object's attribute _name. Another thread may change or free the object during the
 * search, so that reads through the kernel, and believes only a str under the right key. */
#include "host/python/signal/thread_name.h"

#include "host/python/signal/code.h"
#include "host/python/signal/layout.h"

enum { WORD = sizeof(uint64_t), MAX_ATTRIBUTES = 64 };

/* Instances of a class share their keys, and each has an array of values. Without that array, each
 * value follows its key. */
struct attributes {
    uint64_t keys, values;
};

static bool ends_with(struct wide_text text, const char *ending, size_t length)
{
    return text.unit_bytes == 1 && text.length >= length &&
           bytes_equal((const char *)text.units + text.length - length, ending, length);
}

uint64_t thread_object_of(uint64_t outermost_frame)
{
    static const char function[] = "_bootstrap", module[] = "threading.py";
    uint64_t code = python_reference(outermost_frame, python.at.frame.code);
    struct wide_text name, file;
    bool is_first = string_locate(python_word(code, python.at.code.name), python_word, &name) &&
                    ends_with(name, function, sizeof function - 1) &&
                    string_locate(python_word(code, python.at.code.file), python_word, &file) &&
                    ends_with(file, module, sizeof module - 1);
    return is_first ? python_reference(outermost_frame, python.at.frame.locals) : 0;
}

static uint64_t peek(uint64_t object, uint32_t offset)
{
    uint64_t word = 0;
    runtime_peek(&word, object + offset, sizeof word);
    return word;
}

/* From 3.13 an array of values starts with its size. */
static uint64_t first_value(uint64_t values)
{
    return values && python.minor >= 13 ? values + WORD : values;
}

/* An object has no dict until something asks for one. Its type then has the keys. */
static struct attributes find_attributes(uint64_t object)
{
    enum { DICT_OFFSET_IN_TYPE = 288, KEYS_IN_TYPE_OF_3_11 = 856, KEYS_IN_TYPE = 864 };
    uint32_t header = python.at.type + WORD; /* which is longer without the GIL */
    bool is_free_threaded = header > 2 * WORD;
    uint64_t type = peek(object, python.at.type);
    uint64_t dict = python.minor < 11 ? peek(object, peek(type, DICT_OFFSET_IN_TYPE))
                                      : peek(object - (is_free_threaded ? WORD : 3 * WORD), 0);
    bool holds_values = python.minor == 12 && dict % 2;
    if (dict && !holds_values)
        return (struct attributes){peek(dict, header + 2 * WORD),
                                   first_value(peek(dict, header + 3 * WORD))};
    if (python.minor == 11)
        return (struct attributes){peek(type, header + KEYS_IN_TYPE_OF_3_11),
                                   peek(object - 4 * (uint64_t)WORD, 0)};
    return (struct attributes){peek(type, header + KEYS_IN_TYPE),
                               holds_values ? dict + 1 : first_value(object + header)};
}

/* The entries follow a table of indexes. One that has a hash has its key after that. */
struct entries {
    uint64_t first_key, count, stride;
};

static struct entries find_entries(uint64_t keys)
{
    enum { WITHOUT_HASH = 2 * WORD, WITH_HASH = 3 * WORD };
    uint64_t size = peek(keys, WORD);
    if (python.minor < 11) {
        uint64_t index_bytes = size <= UINT8_MAX ? size : 2 * size;
        return (struct entries){keys + 48 + index_bytes, peek(keys, 32), WITH_HASH};
    }
    uint64_t first = keys + 32 + (UINT64_C(1) << (size >> 8 & 63));
    bool has_hashes = (size >> 16 & UINT8_MAX) == 0;
    return (struct entries){has_hashes ? first + WORD : first, peek(keys, 24),
                            has_hashes ? WITH_HASH : WITHOUT_HASH};
}

static bool is_key_of_name(uint64_t key)
{
    static const char wanted[] = "_name";
    char text[sizeof wanted];
    return runtime_peek(text, key + python.at.string.ascii_data, sizeof text) == sizeof text &&
           bytes_equal(text, wanted, sizeof text);
}

static bool peek_text(uint64_t string, char name[WHOLE_THREAD_NAME_BYTES])
{
    uint32_t units[WHOLE_THREAD_NAME_BYTES];
    struct wide_text text;
    if (!string_locate(string, peek, &text))
        return false;
    size_t size = MIN(text.length, COUNT_OF(units)) * text.unit_bytes;
    if (runtime_peek(units, (uintptr_t)text.units, size) != size)
        return false;
    text = (struct wide_text){units, size / text.unit_bytes, text.unit_bytes};
    name[wide_text_to_utf8(text, name, WHOLE_THREAD_NAME_BYTES - 1)] = '\0';
    return name[0];
}

bool find_python_thread_name(uint64_t thread_object, const char *cut_name,
                             char name[WHOLE_THREAD_NAME_BYTES])
{
    struct attributes attributes = find_attributes(thread_object);
    struct entries entries = find_entries(attributes.keys);
    for (uint32_t i = 0; i < MIN(entries.count, MAX_ATTRIBUTES); i++) {
        uint64_t place = entries.first_key + i * entries.stride;
        if (is_key_of_name(peek(place, 0)))
            return peek_text(
                attributes.values ? peek(attributes.values, i * WORD) : peek(place, WORD), name);
    }
    return false;
}
