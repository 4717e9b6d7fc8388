#include "symbolize/go/go_table.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct go_table table;
    struct go_function function, found;
    if (!go_table_open(&table, data, size))
        return 0;
    table.extra_bytes = data;
    table.extra_size = size;
    for (uint32_t i = 0; i <= table.function_count; i++) {
        if (!go_table_function(&table, i, &function))
            continue;
        assert(strlen(function.name) < size);
        if (!go_table_find(&table, function.end - 1, &found))
            continue;
        go_table_frame_size(&table, &found, function.end - 1);
        struct go_frame frames[4];
        for (size_t left = go_table_frames(&table, &found, function.end - 1, frames, 4); left--;)
            assert(strlen(frames[left].name) < size && strlen(frames[left].file ?: "") < size);
    }
    return 0;
}
