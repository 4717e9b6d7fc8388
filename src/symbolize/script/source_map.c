#include "symbolize/script/source_map.h"

#include <jansson.h>
#include <stdio.h>

enum field { COLUMN, SOURCE, ORIGINAL_LINE, ORIGINAL_COLUMN, NAME, FIELD_COUNT };

/* One plain map, whose indexes start after those of the sections before it. */
struct section {
    struct text_position offset;
    size_t first_source, first_name;
};

static int base64_value(char digit)
{
    return digit >= 'A' && digit <= 'Z'   ? digit - 'A'
           : digit >= 'a' && digit <= 'z' ? digit - 'a' + 26
           : digit >= '0' && digit <= '9' ? digit - '0' + 52
           : digit == '+'                 ? 62
           : digit == '/'                 ? 63
                                          : -1;
}

/* Adds a base64 VLQ to a field, which must stay between 0 and 2^31. */
static bool add_quantity(const char **next, int64_t *field)
{
    enum { BITS = 5, CONTINUES = 1 << BITS };
    uint64_t value = 0;
    for (int shift = 0, digit = CONTINUES; digit & CONTINUES; shift += shift < 32 ? BITS : 0) {
        if ((digit = base64_value(*(*next)++)) < 0)
            return false;
        value |= (uint64_t)(digit % CONTINUES) << shift;
    }
    *field += value & 1 ? -(int64_t)(value / 2) : (int64_t)(value / 2);
    return value != 1 && value <= UINT32_MAX && *field >= 0 && *field <= INT32_MAX;
}

static bool ends_segment(char byte)
{
    return !byte || byte == ',' || byte == ';';
}

static const char *add_segment(struct source_map *map, const struct section *section,
                               const char **next, uint32_t line, int64_t fields[FIELD_COUNT])
{
    int count = 0;
    for (; !ends_segment(**next); count++)
        if (count == FIELD_COUNT || !add_quantity(next, &fields[count]))
            return "its mappings have a number that is not valid";
    if (count != SOURCE && count < NAME)
        return "its mappings have a segment that is not complete";
    struct mapping mapping = {
        {line + section->offset.line, fields[COLUMN] + (line ? 0 : section->offset.column)},
        {fields[ORIGINAL_LINE], fields[ORIGINAL_COLUMN]},
        count > SOURCE ? section->first_source + fields[SOURCE] : NO_INDEX,
        count > NAME ? section->first_name + fields[NAME] : NO_INDEX};
    if ((count > SOURCE && mapping.source >= map->sources.count) ||
        (count > NAME && mapping.name >= map->names.count))
        return "its mappings refer to a source or name that it lacks";
    vector_push(&map->mappings, mapping);
    return NULL;
}

static const char *add_mappings(struct source_map *map, const struct section *section,
                                const char *next)
{
    int64_t fields[FIELD_COUNT] = {0};
    for (uint32_t line = 0; *next; line++, next += *next == ';') {
        fields[COLUMN] = 0;
        for (bool has_more = *next != ';'; has_more; next += has_more) {
            const char *problem = add_segment(map, section, &next, line, fields);
            if (problem)
                return problem;
            has_more = *next == ',';
        }
    }
    return NULL;
}

/* Tools write null for a field that they leave out. */
static bool is_absent(const json_t *value)
{
    return !value || json_is_null(value);
}

static bool is_optional_text(const json_t *value)
{
    return is_absent(value) || json_is_string(value);
}

static bool is_optional_list(const json_t *value)
{
    return is_absent(value) || json_is_array(value);
}

static bool is_index(const json_t *value, size_t count)
{
    double number = json_is_number(value) ? json_number_value(value) : -1;
    return number >= 0 && number < (double)count && number == (double)(size_t)number;
}

static bool add_sources(struct source_map *map, const json_t *json)
{
    const json_t *urls = json_object_get(json, "sources"),
                 *root = json_object_get(json, "sourceRoot");
    const json_t *contents = json_object_get(json, "sourcesContent");
    const json_t *ignored = json_object_get(json, "ignoreList");
    if (!json_is_array(urls) || !is_optional_text(root) || !is_optional_list(contents) ||
        !is_optional_list(ignored))
        return false;
    const char *prefix = json_string_value(root) ?: "";
    const char *slash = *prefix && prefix[strlen(prefix) - 1] != '/' ? "/" : "";
    if (strlen(prefix) > FILENAME_MAX)
        return false;
    for (size_t i = 0; i < json_array_size(urls); i++) {
        const json_t *url = json_array_get(urls, i), *content = json_array_get(contents, i);
        if (!is_optional_text(url) || !is_optional_text(content))
            return false;
        size_t size = json_string_length(content);
        struct map_source source = {.content.size = size};
        if (!is_absent(url))
            source.url = concat(prefix, slash, json_string_value(url), NULL);
        if (!is_absent(content))
            source.content.bytes = xmemdup(json_string_value(content), size, size + 1);
        vector_push(&map->sources, source);
    }
    for (size_t i = 0; i < json_array_size(ignored); i++)
        if (!is_index(json_array_get(ignored, i), json_array_size(urls)))
            return false;
    return true;
}

static bool add_names(struct source_map *map, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return false;
        vector_push(&map->names, xstrdup(name));
    }
    return is_optional_list(names);
}

static const char *add_map(struct source_map *map, const json_t *json, struct text_position offset);

static const char *add_sections(struct source_map *map, const json_t *sections,
                                struct text_position base)
{
    if (!json_is_array(sections))
        return "its sections are not a list";
    for (size_t i = 0; i < json_array_size(sections); i++) {
        const json_t *section = json_array_get(sections, i);
        const json_t *line = json_object_get(json_object_get(section, "offset"), "line");
        const json_t *column = json_object_get(json_object_get(section, "offset"), "column");
        if (!is_index(line, INT32_MAX - base.line) || !is_index(column, INT32_MAX - base.column))
            return "one of its sections has no valid offset";
        struct text_position offset = {json_number_value(line), json_number_value(column)};
        offset.column += offset.line ? 0 : base.column;
        offset.line += base.line;
        if (i && map->mappings.count &&
            compare_positions(map->mappings.items[map->mappings.count - 1].generated, offset) >= 0)
            return "its sections overlap, or are out of order";
        /* The last mapping of the section before must not reach into this one. */
        vector_push(&map->mappings, (struct mapping){offset, {0, 0}, NO_INDEX, NO_INDEX});
        const char *problem = add_map(map, json_object_get(section, "map"), offset);
        if (problem)
            return problem;
    }
    return NULL;
}

static const char *add_map(struct source_map *map, const json_t *json, struct text_position offset)
{
    if (json_number_value(json_object_get(json, "version")) != 3)
        return "it is not a source map of version 3";
    const json_t *sections = json_object_get(json, "sections");
    const json_t *mappings = json_object_get(json, "mappings");
    if (!is_optional_text(json_object_get(json, "file")) ||
        (sections ? mappings != NULL : !json_is_string(mappings)))
        return "its file or mappings are not valid";
    if (sections)
        return add_sections(map, sections, offset);
    struct section section = {offset, map->sources.count, map->names.count};
    if (!add_sources(map, json) || !add_names(map, json_object_get(json, "names")))
        return "its sources or names are not valid";
    return add_mappings(map, &section, json_string_value(mappings));
}

/* Of two at one position, the one that says more comes later, and is the one found. */
static int compare_mappings(const void *a, const void *b)
{
    const struct mapping *first = a, *second = b;
    return compare_positions(first->generated, second->generated)
               ?: ((first->source != NO_INDEX) - (second->source != NO_INDEX))
               ?: (first->name != NO_INDEX) - (second->name != NO_INDEX);
}

static void sort_mappings(struct source_map *map)
{
    struct mapping *items = map->mappings.items;
    for (size_t i = 1; i < map->mappings.count; i++) {
        if (compare_mappings(&items[i - 1], &items[i]) > 0) {
            qsort(items, map->mappings.count, sizeof *items, compare_mappings);
            return;
        }
    }
}

const char *source_map_parse(struct source_map *map, const char *json, size_t size)
{
    *map = (struct source_map){0};
    /* A byte order mark may come first, or a line that keeps browsers from running the map. */
    const char *start = memchr(json, '{', size), *end = json + size;
    json_t *root =
        start ? json_loadb(start, end - start, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL)
              : NULL;
    const char *problem = root ? add_map(map, root, (struct text_position){0}) : "it is not JSON";
    json_decref(root);
    if (problem)
        source_map_free(map);
    sort_mappings(map);
    return problem;
}

void source_map_free(struct source_map *map)
{
    vector_each (source, &map->sources) {
        free(source->url);
        script_text_free(&source->content);
    }
    vector_each (name, &map->names)
        free(*name);
    vector_free(&map->mappings);
    vector_free(&map->sources);
    vector_free(&map->names);
}

const struct mapping *source_map_find(const struct source_map *map, struct text_position generated)
{
    const struct mapping *items = map->mappings.items;
    size_t after = 0;
    for (size_t high = map->mappings.count; after < high;) {
        size_t middle = (after + high) / 2;
        if (compare_positions(items[middle].generated, generated) <= 0)
            after = middle + 1;
        else
            high = middle;
    }
    if (after && items[after - 1].generated.line == generated.line)
        return &items[after - 1];
    bool has_later = after < map->mappings.count && items[after].generated.line == generated.line;
    return has_later ? &items[after] : NULL;
}
