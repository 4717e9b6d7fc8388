#include "export/diff/diff_export.h"

#include "common/macros.h"
#include "util/output_file.h"

#include <strings.h>

static const struct {
    const char *name;
    diff_writer *write;
} formats[] = {
    {"html", diff_write_page},         {"svg", diff_write_svg},  {"md", diff_write_markdown},
    {"markdown", diff_write_markdown}, {"txt", diff_write_text}, {"text", diff_write_text},
    {"json", diff_write_json},
};

diff_writer *diff_writer_named(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(name, formats[i].name) == 0)
            return formats[i].write;
    fail(error, "unknown format '%s'; a comparison is html, svg, md, json or txt", name);
    return NULL;
}

static diff_writer *writer_for(const char *path, struct error *error)
{
    const char *dot = strrchr(path, '.');
    bool is_other_json = strcasestr(lbasename(path), ".speedscope.json");
    diff_writer *write = dot && !is_other_json ? diff_writer_named(dot + 1, error) : NULL;
    if (!write)
        fail(error, "cannot write a comparison to %s: use .html, .svg, .md, .json or .txt", path);
    return write;
}

int diff_export_check(const char *path, struct error *error)
{
    return writer_for(path, error) ? output_file_check(path, error) : -1;
}

int diff_export_file(const char *path, const struct comparison *comparison,
                     const struct export_options *options, struct error *error)
{
    diff_writer *write = writer_for(path, error);
    struct output_file file;
    if (!write || output_file_open(&file, path, error) < 0)
        return -1;
    if (write(file.stream, comparison, options, error) == 0)
        return output_file_commit(&file, error);
    output_file_discard(&file);
    return fail(error, "cannot write %s: %s", path, error->message);
}
