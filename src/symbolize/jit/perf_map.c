/* Lines of "START SIZE name", with the numbers in hexadecimal. */
#include "symbolize/jit/formats.h"

#include <ctype.h>

/* The line's '\n' ends every scan. */
static const char *read_number(const char *at, uint64_t *number)
{
    at += strspn(at, " \t");
    if (!isxdigit((unsigned char)*at))
        return NULL;
    char *end;
    *number = strtoull(at, &end, 16);
    return *end == ' ' || *end == '\t' ? end : NULL;
}

static void parse_line(const char *at, const char *end, int64_t since_ns, struct code_map *map)
{
    uint64_t start, size;
    at = read_number(at, &start);
    at = at ? read_number(at, &size) : NULL;
    if (!at)
        return;
    at += strspn(at, " \t");
    code_map_add(map, start, size, since_ns, at, end - at - (end[-1] == '\r'));
}

void perf_map_parse(struct jit_reader *reader, const char *bytes, size_t size, struct code_map *map)
{
    const char *line = bytes;
    for (const char *end; (end = memchr(line, '\n', bytes + size - line)); line = end + 1) {
        if (!reader->is_in_long_line)
            parse_line(line, end, reader->unread_since_ns, map);
        reader->is_in_long_line = false;
    }
    if (line == bytes && size == JIT_CHUNK_BYTES) {
        reader->is_invalid = memchr(bytes, '\0', size); /* a hole, which could be endless */
        reader->is_in_long_line = true;
        line += size;
    }
    reader->offset += line - bytes;
}
