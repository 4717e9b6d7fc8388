/* Decodes source maps, plain and indexed, as ECMA-426 defines them. Where that lets a reader
 * choose, a faulty map is refused, since a guess would blame the wrong line. */
#ifndef WICK_SYMBOLIZE_SOURCE_MAP_H
#define WICK_SYMBOLIZE_SOURCE_MAP_H

#include "symbolize/script/script_text.h"

#define NO_INDEX UINT32_MAX

struct mapping {
    struct text_position generated, original;
    uint32_t source, name; /* indexes, or NO_INDEX */
};

struct map_source {
    char *url;                  /* with the map's sourceRoot before it; or NULL */
    struct script_text content; /* its bytes may be NULL */
};

struct source_map {
    VECTOR(struct mapping) mappings; /* by generated position */
    VECTOR(struct map_source) sources;
    VECTOR(char *) names;
};

/* Returns NULL, or what is wrong with it, and then leaves the map empty. */
const char *source_map_parse(struct source_map *map, const char *json, size_t size);
void source_map_free(struct source_map *map);

/* The line's last mapping that is not after the position, or else its first. NULL if it has none.
 */
const struct mapping *source_map_find(const struct source_map *map, struct text_position generated);

#endif
