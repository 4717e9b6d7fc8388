/* Any output of a benchmark gives cases with names and sane figures, or none. */
#include "compare/harness/harness.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = xmemdup(data, size, size + 1);
    struct harness_cases cases;
    const struct harness *harness = harness_read(bytes, size, &cases);
    vector_each (item, &cases.list)
        assert(harness && item->name[0] && item->ns.value >= 0 && item->ns.step >= 0 &&
               item->span.end <= size);
    harness_cases_free(&cases);
    free(bytes);
    return 0;
}
