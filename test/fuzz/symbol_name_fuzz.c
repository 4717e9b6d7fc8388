#include "symbolize/dwarf/source_path.h"
#include "symbolize/names/names.h"
#include "util/memory.h"

#include <assert.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xmemdup(data, size, size + 1);
    static struct readable_name name;
    readable_name_of(text, &name);
    assert(name.shown.length == strlen(name.shown.text));
    name_append_identifier(&name.shown, text);
    free(source_path(NULL, text));
    free(text);
    return 0;
}
