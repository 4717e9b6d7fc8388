#include "host/python/signal/string_code.h"

#include "host/python/signal/object.h"

enum { MAX_HASHED_ITEMS = 32, MAX_HASHED_BYTES = 256 };

bool is_file_of_string(struct wide_text file)
{
    return text_begins_with(file, "<") && !text_begins_with(file, "<frozen ");
}

static uint64_t with_bytes(uint64_t hash, const void *bytes, size_t size)
{
    return content_hash((struct text){(const char *)&hash, sizeof hash},
                        (struct text){bytes, MIN(size, MAX_HASHED_BYTES)});
}

/* An int starts with its sign and size, which only for zero are followed by no digit. */
static uint64_t with_item(uint64_t hash, uint64_t item)
{
    struct wide_text text;
    if (python_word(item, python.at.type) == python.string_type)
        return string_locate(item, python_word, &text)
                   ? with_bytes(hash, text.units, text.length * text.unit_bytes)
                   : hash;
    const void *value = (const void *)(item + field_offset(0));
    if (object_type_is(python_word, item, "float"))
        return with_bytes(hash, value, sizeof(double));
    if (!object_type_is(python_word, item, "int"))
        return hash;
    bool is_zero = object_field(python_word, item, 0) >> (python.minor < 12 ? 0 : 3) == 0;
    return is_zero ? hash : with_bytes(hash, (const char *)value + WORD, sizeof(uint32_t));
}

static uint64_t with_bytes_object(uint64_t hash, uint64_t bytes)
{
    return with_bytes(hash, (const void *)(bytes + python.at.bytes.data),
                      python_word(bytes, python.at.bytes.size));
}

/* From 3.11 the interpreter rewrites opcodes and the caches that follow them, but only its JIT
 * changes an argument, such as the one that picks an operator. Each entry of the table of locations
 * starts at an instruction, unless the entry before it was full. */
static uint64_t with_arguments(uint64_t hash, uint64_t code, uint64_t table)
{
    enum { FULL_ENTRY = 8 };
    const uint8_t *entries = (const uint8_t *)(table + python.at.bytes.data);
    const volatile uint8_t *bytecode = (const uint8_t *)(code + python.at.code.bytecode);
    uint64_t size = MIN(python_word(table, python.at.bytes.size), MAX_HASHED_BYTES);
    uint64_t units = object_field(python_word, code, 0);
    for (uint64_t i = 0, unit = 0, length = 0; i < size && unit < units; i++) {
        if (!(entries[i] & 0x80))
            continue;
        if (length != FULL_ENTRY)
            hash = hash * 257 + bytecode[2 * unit + 1];
        length = (entries[i] & 7) + 1;
        unit += length;
    }
    return with_bytes(hash, "", 0);
}

/* The same in every run. */
static uint32_t hash_content(uint64_t code)
{
    uint64_t table = python_word(code, python.at.code.line_table);
    uint64_t hash = with_bytes_object(0, table);
    /* Its tuple of names follows that of its constants, and before 3.11 that follows its code. */
    uint32_t constants = python.minor < 11 ? 5 : 1;
    if (python.minor < 11)
        hash = with_bytes_object(hash, object_field(python_word, code, constants - 1));
    else if (!python.may_run_own_jit && !python.has_jit_variable)
        hash = with_arguments(hash, code, table);
    for (uint32_t field = constants; field <= constants + 1; field++) {
        uint64_t tuple = object_field(python_word, code, field);
        uint64_t count = sequence_length(python_word, tuple);
        for (uint32_t i = 0; i < MIN(count, MAX_HASHED_ITEMS); i++)
            hash = with_item(hash, tuple_item(python_word, tuple, i));
    }
    return hash >> 32;
}

/* A dataclass's method has its class only in its function, which frames have from 3.11. */
static struct wide_text with_class(uint64_t code, uint64_t frame, struct wide_text name)
{
    enum { FUNCTION_QUALIFIED_NAME = 3 };
    if (!frame || !text_begins_with(name, "__create_fn__.<locals>."))
        return name;
    uint64_t function = python_reference(frame, python.minor == 11 ? 0 : 2 * WORD);
    struct wide_text qualified;
    return function_code(python_word, function) == code &&
                   string_locate(object_field(python_word, function, FUNCTION_QUALIFIED_NAME),
                                 python_word, &qualified)
               ? qualified
               : name;
}

uint32_t string_function_name(uint64_t code, uint64_t frame, struct wide_text name,
                              struct wide_text file)
{
    char bytes[MAX_SCRIPT_PATH];
    struct text path = function_name_made_up_path(hash_content(code),
                                                  (struct text){file.units, file.length}, bytes);
    return function_name_in_script(FUNCTION_PYTHON, python_int(code, python.at.code.first_line),
                                   with_class(code, frame, name),
                                   (struct wide_text){path.bytes, path.length, 1});
}
