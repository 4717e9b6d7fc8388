#include "import/formats/jfr/chunk.h"

#include "common/macros.h"

#include <endian.h>
#include <unistr.h>

enum { EVENT_METADATA, EVENT_CONSTANTS };
enum { TEXT_NULL, TEXT_EMPTY, TEXT_CONSTANT, TEXT_UTF8, TEXT_CHARS, TEXT_LATIN1 };
enum { MAX_NESTING = 32, STEPS_PER_BYTE = 256 };

struct constant {
    uint64_t type, key;
    size_t offset;
};

static void note_fault(struct jfr_chunk *chunk, const char *fault)
{
    chunk->fault = chunk->fault ?: fault;
}

static const uint8_t *take(struct jfr_chunk *chunk, size_t *offset, uint64_t size)
{
    if (*offset > chunk->size || size > chunk->size - *offset)
        note_fault(chunk, "a value runs past its chunk");
    if (chunk->fault)
        return NULL;
    *offset += size;
    return chunk->bytes + *offset - size;
}

static uint8_t take_byte(struct jfr_chunk *chunk, size_t *offset)
{
    const uint8_t *byte = take(chunk, offset, 1);
    return byte ? *byte : 0;
}

/* LEB128, but for a ninth byte that is used whole. */
static uint64_t take_number(struct jfr_chunk *chunk, size_t *offset)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 56; shift += 7) {
        uint8_t byte = take_byte(chunk, offset);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return number | (uint64_t)take_byte(chunk, offset) << 56;
}

static bool spend(struct jfr_chunk *chunk, uint64_t steps)
{
    if (steps > (uint64_t)chunk->steps_left)
        note_fault(chunk, "its values are nested or repeated beyond reason");
    else
        chunk->steps_left -= (int64_t)steps;
    return !chunk->fault;
}

/* Returns it if it is wanted. One in the pool is "". */
static char *take_text(struct jfr_chunk *chunk, size_t *offset, bool is_wanted)
{
    uint8_t encoding = take_byte(chunk, offset);
    uint64_t length = encoding >= TEXT_CONSTANT ? take_number(chunk, offset) : 0;
    if (encoding > TEXT_LATIN1)
        note_fault(chunk, "a text has an unknown encoding");
    if (encoding == TEXT_CONSTANT || !take(chunk, &(size_t){*offset}, length) ||
        !spend(chunk, length / 8))
        length = 0;
    if (encoding == TEXT_UTF8 || (encoding == TEXT_LATIN1 && !is_wanted)) {
        const uint8_t *bytes = take(chunk, offset, length);
        return is_wanted ? xstrndup(bytes ? (const char *)bytes : "", length) : NULL;
    }
    uint16_t *units = XCNEWVEC(uint16_t, length + 1);
    for (size_t i = 0; i < length; i++)
        units[i] = encoding == TEXT_CHARS ? take_number(chunk, offset) : take_byte(chunk, offset);
    char *text = is_wanted ? (char *)u16_to_u8(units, length + 1, NULL, &(size_t){0}) : NULL;
    free(units);
    return is_wanted && !text ? xstrdup("") : text;
}

static const struct jfr_type *find_type(struct jfr_chunk *chunk, uint64_t id)
{
    const struct jfr_type *type = table_find(&chunk->types, &id);
    if (!type)
        note_fault(chunk, "a type is not described");
    return type;
}

static void skip_field(struct jfr_chunk *chunk, size_t *offset, struct jfr_field field, int depth);

static void skip_value(struct jfr_chunk *chunk, size_t *offset, const struct jfr_type *type,
                       int depth)
{
    static const uint8_t sizes[] = {[JFR_BYTE] = 1, [JFR_FLOAT] = 4, [JFR_DOUBLE] = 8};
    if (!type || !spend(chunk, depth > MAX_NESTING ? UINT64_MAX : 1))
        return;
    if (type->encoding == JFR_STRING)
        take_text(chunk, offset, false);
    else if (type->encoding == JFR_VARINT)
        take_number(chunk, offset);
    else if (type->encoding != JFR_STRUCT)
        take(chunk, offset, sizes[type->encoding]);
    else
        for (size_t i = 0; i < type->field_count && !chunk->fault; i++)
            skip_field(chunk, offset, chunk->fields.items[type->first_field + i], depth + 1);
}

static void skip_field(struct jfr_chunk *chunk, size_t *offset, struct jfr_field field, int depth)
{
    for (uint64_t left = field.is_array ? take_number(chunk, offset) : 1; left && spend(chunk, 1);
         left--) {
        if (field.is_constant)
            take_number(chunk, offset);
        else
            skip_value(chunk, offset, find_type(chunk, field.type), depth);
    }
}

static const char *take_string(struct jfr_chunk *chunk, size_t *offset)
{
    uint64_t index = take_number(chunk, offset);
    if (index < chunk->strings.count)
        return chunk->strings.items[index];
    note_fault(chunk, "a name is missing");
    return "";
}

static void add_type(struct jfr_chunk *chunk, struct jfr_type type)
{
    static const struct {
        const char *name;
        int encoding;
    } primitives[] = {
        {"boolean", JFR_BYTE},  {"byte", JFR_BYTE},    {"float", JFR_FLOAT},
        {"double", JFR_DOUBLE}, {"short", JFR_VARINT}, {"char", JFR_VARINT},
        {"int", JFR_VARINT},    {"long", JFR_VARINT},  {"java.lang.String", JFR_STRING}};
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (strcmp(type.name, primitives[i].name) == 0)
            type.encoding = primitives[i].encoding;
    type.field_count = chunk->fields.count - type.first_field;
    table_intern(&chunk->types, &type);
}

/* The types are a tree of elements with attributes, in which a class has its fields as children. */
static void read_element(struct jfr_chunk *chunk, size_t *offset, int depth)
{
    const char *tag = take_string(chunk, offset);
    struct jfr_type type = {.name = "", .first_field = chunk->fields.count};
    struct jfr_field field = {.name = ""};
    spend(chunk, depth > MAX_NESTING ? UINT64_MAX : 1);
    for (uint64_t left = take_number(chunk, offset); left && !chunk->fault; left--) {
        const char *key = take_string(chunk, offset), *value = take_string(chunk, offset);
        if (strcmp(key, "name") == 0)
            type.name = field.name = value;
        else if (strcmp(key, "id") == 0 || strcmp(key, "class") == 0)
            type.id = field.type = strtoull(value, NULL, 10);
        field.is_constant |= strcmp(key, "constantPool") == 0 && strcmp(value, "true") == 0;
        field.is_array |= strcmp(key, "dimension") == 0 && strcmp(value, "0") != 0;
    }
    if (strcmp(tag, "field") == 0)
        vector_push(&chunk->fields, field);
    for (uint64_t left = take_number(chunk, offset); left && !chunk->fault; left--)
        read_element(chunk, offset, depth + 1);
    if (strcmp(tag, "class") == 0)
        add_type(chunk, type);
}

static void skip_numbers(struct jfr_chunk *chunk, size_t *offset, int count)
{
    while (count-- > 0)
        take_number(chunk, offset);
}

static void read_metadata(struct jfr_chunk *chunk, size_t offset)
{
    skip_numbers(chunk, &offset, 5); /* size, type, time, duration and id */
    for (uint64_t left = take_number(chunk, &offset); left && !chunk->fault; left--)
        vector_push(&chunk->strings, take_text(chunk, &offset, true));
    read_element(chunk, &offset, 0);
}

static void read_constants(struct jfr_chunk *chunk, size_t offset)
{
    skip_numbers(chunk, &offset, 3); /* time, duration, and the way to the previous one */
    take_byte(chunk, &offset);
    for (uint64_t pools = take_number(chunk, &offset); pools && spend(chunk, 1); pools--) {
        uint64_t type = take_number(chunk, &offset);
        for (uint64_t left = take_number(chunk, &offset); left && !chunk->fault; left--) {
            uint64_t key = take_number(chunk, &offset);
            table_intern(&chunk->constants, &(struct constant){type, key, offset});
            skip_value(chunk, &offset, find_type(chunk, type), 0);
        }
    }
}

static bool next_record(struct jfr_chunk *chunk, size_t *offset, uint64_t *type, size_t *body)
{
    *body = *offset = MAX(*offset, (size_t)JFR_HEADER_SIZE);
    if (*offset >= chunk->size)
        return false;
    uint64_t size = take_number(chunk, body);
    *type = take_number(chunk, body);
    if (size < *body - *offset)
        note_fault(chunk, "an event has no size");
    return take(chunk, offset, size);
}

bool jfr_next_event(struct jfr_chunk *chunk, size_t *offset, struct jfr_value *event)
{
    for (uint64_t type; next_record(chunk, offset, &type, &event->offset);)
        if (type > EVENT_CONSTANTS && (event->type = table_find(&chunk->types, &type)))
            return true;
    return false;
}

void jfr_chunk_open(struct jfr_chunk *chunk, const void *bytes, size_t size)
{
    struct __attribute__((packed)) {
        char magic[4];
        uint16_t major, minor;
        uint64_t size, constants, metadata, start_ns, duration_ns, start_ticks, ticks_per_second;
        uint32_t flags;
    } header = {0};
    enum { HAS_VARINTS = 1 };
    memcpy(&header, bytes, MIN(size, sizeof header));
    *chunk = (struct jfr_chunk){.bytes = bytes,
                                .size = be64toh(header.size),
                                .start_unix_ns = (int64_t)be64toh(header.start_ns),
                                .start_ticks = (int64_t)be64toh(header.start_ticks),
                                .ticks_per_second = (int64_t)be64toh(header.ticks_per_second),
                                .types = TABLE_MAP(struct jfr_type, name),
                                .constants = TABLE_MAP(struct constant, offset)};
    if (memcmp(header.magic, "FLR", sizeof header.magic) != 0)
        note_fault(chunk, "something else follows a chunk");
    else if (size >= sizeof header &&
             (be16toh(header.major) != 2 || !(be32toh(header.flags) & HAS_VARINTS)))
        note_fault(chunk, "wick reads only version 2, which JDK 8u262 and later write");
    else if (chunk->size > size || chunk->size < sizeof header || !header.metadata)
        note_fault(chunk, "a chunk is cut short, or still being written");
    else if (chunk->ticks_per_second <= 0 || chunk->start_unix_ns < 0)
        note_fault(chunk, "its clock is invalid");
    if (chunk->fault)
        return;
    chunk->steps_left = (int64_t)chunk->size * STEPS_PER_BYTE;
    read_metadata(chunk, be64toh(header.metadata));
    uint64_t type;
    for (size_t offset = 0, body; next_record(chunk, &offset, &type, &body);)
        if (type == EVENT_CONSTANTS)
            read_constants(chunk, body);
}

void jfr_chunk_close(struct jfr_chunk *chunk)
{
    vector_each (text, &chunk->strings)
        free(*text);
    vector_free(&chunk->strings);
    vector_free(&chunk->fields);
    table_clear(&chunk->types);
    table_clear(&chunk->constants);
}

static struct jfr_value value_at(struct jfr_chunk *chunk, struct jfr_field field, size_t offset)
{
    if (field.is_constant) {
        const struct constant *found = table_find(
            &chunk->constants, &(struct constant){field.type, take_number(chunk, &offset), 0});
        if (!found)
            return (struct jfr_value){0};
        offset = found->offset;
    }
    return (struct jfr_value){chunk->fault ? NULL : find_type(chunk, field.type), offset};
}

/* Moves the object's offset to it. */
static const struct jfr_field *seek_field(struct jfr_chunk *chunk, struct jfr_value *object,
                                          const char *name)
{
    for (size_t i = 0; object->type && i < object->type->field_count && spend(chunk, 1); i++) {
        const struct jfr_field *field = &chunk->fields.items[object->type->first_field + i];
        if (strcmp(field->name, name) == 0)
            return field;
        skip_field(chunk, &object->offset, *field, 0);
    }
    return NULL;
}

struct jfr_value jfr_get(struct jfr_chunk *chunk, struct jfr_value object, const char *name)
{
    const struct jfr_field *field = seek_field(chunk, &object, name);
    return field && !field->is_array ? value_at(chunk, *field, object.offset)
                                     : (struct jfr_value){0};
}

struct jfr_array jfr_get_array(struct jfr_chunk *chunk, struct jfr_value object, const char *name)
{
    const struct jfr_field *field = seek_field(chunk, &object, name);
    if (!field || !field->is_array)
        return (struct jfr_array){0};
    struct jfr_array array = {*field, 0, object.offset};
    array.left = take_number(chunk, &array.offset);
    array.field.is_array = false;
    return array;
}

bool jfr_next_item(struct jfr_chunk *chunk, struct jfr_array *array, struct jfr_value *item)
{
    if (!array->left || chunk->fault)
        return false;
    array->left--;
    *item = value_at(chunk, array->field, array->offset);
    skip_field(chunk, &array->offset, array->field, 0);
    return true;
}

static struct jfr_value unwrapped(struct jfr_chunk *chunk, struct jfr_value value)
{
    return value.type && value.type->field_count == 1
               ? value_at(chunk, chunk->fields.items[value.type->first_field], value.offset)
               : value;
}

int64_t jfr_number(struct jfr_chunk *chunk, struct jfr_value value)
{
    value = unwrapped(chunk, value);
    return !value.type                          ? 0
           : value.type->encoding == JFR_VARINT ? (int64_t)take_number(chunk, &value.offset)
           : value.type->encoding == JFR_BYTE   ? take_byte(chunk, &value.offset)
                                                : 0;
}

char *jfr_text(struct jfr_chunk *chunk, struct jfr_value value)
{
    value = unwrapped(chunk, value);
    if (value.type && take_byte(chunk, &(size_t){value.offset}) == TEXT_CONSTANT)
        value = value_at(chunk, (struct jfr_field){.type = value.type->id, .is_constant = true},
                         value.offset + 1);
    return value.type && value.type->encoding == JFR_STRING ? take_text(chunk, &value.offset, true)
                                                            : xstrdup("");
}
