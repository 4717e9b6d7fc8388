/* Reads the input as a page, and as the tables that a page decompresses to: zlib's checksum would
 * otherwise keep the fuzzer away from those. Whatever is accepted must survive a round trip. */
#include "export/html.h"
#include "import/html.h"
#include "profile/coverage.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(const struct profile *profile)
{
    char *text;
    size_t size;
    struct error error;
    FILE *out = open_memstream(&text, &size);
    int status = html_write(out, profile, &(struct export_options){0}, &error);
    fclose(out);

    struct profile *copy = profile_new();
    if (status < 0 || html_read(copy, text, size, &error) < 0)
        abort();
    struct coverage before = profile_coverage(profile), after = profile_coverage(copy);
    if (memcmp(&before, &after, sizeof before) != 0 || copy->stacks.count != profile->stacks.count)
        abort();
    profile_free(copy);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct profile *profile = profile_new();
    int status = html_recognize((const char *)data, size)
                     ? html_read(profile, (const char *)data, size, &error)
                     : html_read_tables(profile, data, size, &error);
    if (status == 0)
        check_round_trip(profile);
    profile_free(profile);
    return 0;
}
