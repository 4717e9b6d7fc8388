/* Whatever a reader accepts, merging and every writer must survive, and pprof must store. */
#ifndef WICK_TEST_EVERY_OUTPUT_H
#define WICK_TEST_EVERY_OUTPUT_H

#include "common/macros.h"
#include "export/export.h"
#include "import/import.h"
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

static inline void try_every_output(const struct profile *profile)
{
    static const char *const formats[] = {"folded", "svg",  "speedscope", "txt",
                                          "md",     "json", "pprof"};
    struct error error;
    profile_free(profile_merge(profile, profile, &error));
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        char *bytes;
        size_t size;
        FILE *out = open_memstream(&bytes, &size);
        struct export_options options = {.threads = true, .lines = true};
        int status = export_writer_named(formats[i], &error)(out, profile, &options, &error);
        assert(status == 0);
        fclose(out);
        if (strcmp(formats[i], "pprof") == 0 && profile_total(profile) > 0) {
            struct profile *copy = import_bytes(bytes, size, &error);
            assert(copy && profile_total(copy) == profile_total(profile));
            profile_free(copy);
        }
        free(bytes);
    }
}

#endif
