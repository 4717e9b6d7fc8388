#include "export/export.h"

#include "common/macros.h"
#include "export/collapsed.h"
#include "util/output_file.h"

#include <strings.h>

/* The first match counts, so an ending comes before any shorter one that it ends with. */
static const struct format {
    const char *ending;
    profile_writer *write;
} formats[] = {
    {".folded", collapsed_write},
    {".collapsed", collapsed_write},
};

static profile_writer *find_writer(const char *path, struct error *error)
{
    size_t length = strlen(path);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t ending = strlen(formats[i].ending);
        if (length >= ending && strcasecmp(path + length - ending, formats[i].ending) == 0)
            return formats[i].write;
    }
    fail(error, "cannot tell the format of %s: its name must end in one of", path);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        fail(error, "%s %s", error->message, formats[i].ending);
    return NULL;
}

int export_check(const char *path, struct error *error)
{
    return output_file_check(path, error) == 0 && find_writer(path, error) ? 0 : -1;
}

int export_file(const char *path, const struct profile *profile,
                const struct export_options *options, struct error *error)
{
    struct output_file file;
    profile_writer *write = find_writer(path, error);
    if (!write || output_file_open(&file, path, error) < 0)
        return -1;
    if (write(file.stream, profile, options, error) < 0) {
        output_file_discard(&file);
        return fail(error, "cannot write %s: %s", path, error->message);
    }
    return output_file_commit(&file, error);
}
