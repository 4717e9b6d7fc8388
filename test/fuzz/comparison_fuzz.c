/* Form feeds split the input into runs, which go to each side in turn. */
#include "every_output.h"

#include "compare/comparison.h"

#define DIFF_WRITER(ending, other_name, write, ...) __VA_OPT__(__VA_ARGS__, )

static void try_every_format(const struct comparison *comparison)
{
    diff_writer *const writers[] = {OUTPUT_FORMATS(DIFF_WRITER)};
    FILE *out = fopen("/dev/null", "we");
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        struct error error;
        int status = writers[i](out, comparison, &(struct export_options){0}, &error);
        assert(status == 0);
    }
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct runs runs = {0};
    struct error error;
    int status = 0;
    for (const uint8_t *start = data, *end; start < data + size && status == 0; start = end + 1) {
        end = memchr(start, '\f', data + size - start);
        end = end ? end : data + size;
        struct profile *profile = end > start ? import_bytes(start, end - start, &error) : NULL;
        if (profile)
            status = runs_add(&runs, runs.count[BASE] > runs.count[HEAD], profile, "run", &error);
    }
    if (status == 0 && runs.count[HEAD]) {
        struct comparison comparison =
            comparison_of(&runs, (struct comparison_rules){.limit = 0.05});
        try_every_format(&comparison);
        comparison_free(&comparison);
    }
    runs_free(&runs);
    return 0;
}
