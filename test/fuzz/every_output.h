/* Whatever a reader accepts, merging and every writer must survive, and the stored forms keep. */
#ifndef WICK_TEST_EVERY_OUTPUT_H
#define WICK_TEST_EVERY_OUTPUT_H

#include "common/macros.h"
#include "export/export.h"
#include "import/import.h"
#include "profile/coverage.h"
#include "profile/merge.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline struct profile *import_bytes(const void *bytes, size_t size, struct error *error)
{
    FILE *file = fmemopen((void *)bytes, size, "r");
    struct profile *profile = import_stream(file, "input", &(struct import_options){0}, error);
    fclose(file);
    return profile;
}

static inline void check_stored(const struct profile *profile, const char *bytes, size_t size)
{
    struct profile *copy = import_bytes(bytes, size, &(struct error){0});
    assert(copy);
    struct coverage before = profile_coverage(profile, first_metric(profile)),
                    after = profile_coverage(copy, first_metric(copy));
    assert(memcmp(&before, &after, sizeof before) == 0);
    profile_free(copy);
}

#define PROFILE_WRITER(ending, other_name, write, ...) write,

static inline void try_every_output(const struct profile *profile)
{
    profile_writer *const writers[] = {OUTPUT_FORMATS(PROFILE_WRITER)};
    struct error error;
    profile_free(profile_merge(profile, profile, &error));
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        char *bytes;
        size_t size;
        FILE *out = open_memstream(&bytes, &size);
        struct export_options options = {.threads = true, .lines = true};
        int status = writers[i](out, profile, &options, &error);
        assert(status == 0);
        fclose(out);
        if ((writers[i] == pprof_write || writers[i] == html_write) &&
            metric_total(first_metric(profile)) > 0)
            check_stored(profile, bytes, size);
        free(bytes);
    }
}

#endif
