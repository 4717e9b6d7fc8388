/* Reads the input as a page, and as the tables that a page decompresses to: zlib's checksum would
 * otherwise keep the fuzzer away from those. */
#include "every_output.h"

#include "import/formats/html/tables.h"
#include "import/readers.h"
#include "profile/html_layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct profile *profile = profile_new();
    struct input input = {.bytes = (char *)data, .size = size, .has_ended = true};
    int status = html_recognize(input.bytes, size)
                     ? html_read(profile, &input, &(struct import_options){0}, &error)
                     : html_read_tables(profile, data, size, 1 + size % HTML_VERSION, &error);
    if (status == 0)
        try_every_output(profile);
    profile_free(profile);
    return 0;
}
