#include "every_output.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct profile *profile = import_bytes(data, size, &error);
    if (profile)
        try_every_output(profile);
    profile_free(profile);
    return 0;
}
