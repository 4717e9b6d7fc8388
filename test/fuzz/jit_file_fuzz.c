#include "symbolize/jit/formats.h"

#include "common/macros.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    jit_parser *parsers[] = {perf_map_parse, jitdump_parse};
    for (size_t i = 0; i < COUNT_OF(parsers); i++) {
        struct code_map map;
        code_map_init(&map);
        parsers[i](&(struct jit_reader){0}, (const char *)data, MIN(size, JIT_CHUNK_BYTES), &map);
        if (map.pieces.count)
            assert(code_map_find(&map, map.pieces.items[map.pieces.count - 1].start, INT64_MAX));
        code_map_free(&map);
    }
    return 0;
}
