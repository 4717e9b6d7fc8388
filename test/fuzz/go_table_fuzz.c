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
    for (uint32_t i = 0; i <= table.function_count; i++) {
        if (!go_table_function(&table, i, &function))
            continue;
        assert(strlen(function.name) < size);
        if (go_table_find(&table, function.end - 1, &found))
            go_table_frame_size(&table, &found, function.end - 1);
    }
    return 0;
}
