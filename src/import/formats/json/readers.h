/* The formats that are JSON. Each reader takes the parsed document. */
#ifndef WICK_IMPORT_FORMATS_JSON_READERS_H
#define WICK_IMPORT_FORMATS_JSON_READERS_H

#include "import/builder.h"

#include <jansson.h>

typedef int document_reader(struct builder *builder, const json_t *document, struct error *error);

document_reader stackprof_read, cpuprofile_read, speedscope_read;

static inline const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* -1 unless it is a whole number, not negative. */
static inline int64_t json_whole(const json_t *value)
{
    double real = json_real_value(value); /* as in 3.0 */
    if (json_is_real(value) && real >= 0 && real < 0x1p53 && real == (double)(int64_t)real)
        return (int64_t)real;
    return json_is_integer(value) && json_integer_value(value) >= 0 ? json_integer_value(value)
                                                                    : -1;
}

#endif
