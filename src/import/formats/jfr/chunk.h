/* One chunk of a Java Flight Recorder file. It describes its own types, and its events refer to
 * pools of constants. A fault is noted, after which every value is absent. */
#ifndef WICK_IMPORT_FORMATS_JFR_CHUNK_H
#define WICK_IMPORT_FORMATS_JFR_CHUNK_H

#include "util/table.h"
#include "util/vector.h"

enum { JFR_HEADER_SIZE = 68 };

struct jfr_field {
    const char *name;
    uint64_t type;
    bool is_constant, is_array;
};

struct jfr_type {
    uint64_t id;
    const char *name;
    size_t first_field, field_count;
    enum { JFR_STRUCT, JFR_BYTE, JFR_FLOAT, JFR_DOUBLE, JFR_VARINT, JFR_STRING } encoding;
};

struct jfr_chunk {
    const uint8_t *bytes;
    size_t size;
    int64_t start_unix_ns, start_ticks, ticks_per_second;
    VECTOR(char *) strings;
    struct table types, constants;
    VECTOR(struct jfr_field) fields;
    int64_t steps_left; /* nested types could make a few bytes take years */
    const char *fault;  /* the first */
};

/* An absent one has no type. */
struct jfr_value {
    const struct jfr_type *type;
    size_t offset;
};

/* Reads the header, the types and the pools of the chunk that starts these bytes. */
void jfr_chunk_open(struct jfr_chunk *chunk, const void *bytes, size_t size);
void jfr_chunk_close(struct jfr_chunk *chunk);

/* Steps through its events. Start with an offset of 0. */
bool jfr_next_event(struct jfr_chunk *chunk, size_t *offset, struct jfr_value *event);

struct jfr_value jfr_get(struct jfr_chunk *chunk, struct jfr_value object, const char *field);

struct jfr_array {
    struct jfr_field field;
    uint64_t left;
    size_t offset;
};

struct jfr_array jfr_get_array(struct jfr_chunk *chunk, struct jfr_value object, const char *field);
bool jfr_next_item(struct jfr_chunk *chunk, struct jfr_array *array, struct jfr_value *item);

/* 0 and "" for an absent value. The caller frees the text. A type with one field stands for it. */
int64_t jfr_number(struct jfr_chunk *chunk, struct jfr_value value);
char *jfr_text(struct jfr_chunk *chunk, struct jfr_value value);

#endif
