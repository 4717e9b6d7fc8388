/* Past gzip and the guess at the format, which would stop most mutations. */
#include "every_output.h"

#include "import/pprof.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct profile *profile = profile_new();
    if (pprof_read(profile, (const char *)data, size, NULL, &error) == 0)
        try_every_output(profile);
    profile_free(profile);
    return 0;
}
