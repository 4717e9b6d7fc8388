#include "host/python/outside/line_cache.h"

#include "common/bytes.h"
#include "host/reader/agent.h"

enum { LINE_BYTES = 512, LINES = 251 };

static struct line {
    uint64_t start, generation;
    uint8_t bytes[LINE_BYTES];
} lines[LINES];
static uint64_t generation = 1;

uint64_t line_cache_word(uint64_t base, uint32_t offset)
{
    uint64_t address = base + offset, start = address - address % LINE_BYTES;
    if (address - start > LINE_BYTES - sizeof(uint64_t))
        return target_peek_word(address);
    struct line *line = &lines[start / LINE_BYTES % LINES];
    if (line->start != start || line->generation != generation) {
        line->generation = 0;
        if (!start || runtime_peek(line->bytes, start, LINE_BYTES) != LINE_BYTES)
            return 0;
        line->start = start;
        line->generation = generation;
    }
    return *(const unaligned_word *)(line->bytes + (address - start));
}

void line_cache_clear(void)
{
    generation++;
}
