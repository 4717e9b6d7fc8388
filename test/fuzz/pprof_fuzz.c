/* Past gzip and the guess at the format, which would stop most mutations. */
#include "every_output.h"

#include "import/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct profile *profile = profile_new();
    struct input input = {.bytes = (char *)data, .size = size, .has_ended = true};
    if (pprof_read(profile, &input, &(struct import_options){0}, &error) == 0)
        try_every_output(profile);
    profile_free(profile);
    return 0;
}
