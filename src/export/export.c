#include "export/export.h"

#include "common/macros.h"
#include "export/collapsed.h"
#include "export/flame_graph.h"
#include "export/html.h"
#include "export/json_table.h"
#include "export/markdown.h"
#include "export/pprof.h"
#include "export/sample_list.h"
#include "export/speedscope.h"
#include "export/text_table.h"
#include "util/output_file.h"

#include <strings.h>

/* The first match counts, so an ending comes before any shorter one that it ends with. */
static const struct format {
    const char *ending;
    const char *other_name;
    profile_writer *write;
} formats[] = {
    {".html", NULL, html_write},
    {".folded", NULL, collapsed_write},
    {".collapsed", NULL, collapsed_write},
    {".pb.gz", "pprof", pprof_write},
    {".svg", NULL, flame_graph_write},
    {".speedscope.json", "speedscope", speedscope_write},
    {".txt", "text", text_table_write},
    {".md", "markdown", markdown_write},
    {".samples.json", "samples", sample_list_write},
    {".json", NULL, json_table_write},
};

static void list_endings(struct error *error, size_t skipped)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        fail(error, "%s %s", error->message, formats[i].ending + skipped);
}

profile_writer *export_writer_named(const char *name, struct error *error)
{
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (strcmp(name, format->ending + 1) == 0 ||
            (format->other_name && strcmp(name, format->other_name) == 0))
            return format->write;
    fail(error, "unknown format '%s'; choose one of", name);
    list_endings(error, strlen("."));
    return NULL;
}

static profile_writer *find_writer(const char *path, struct error *error)
{
    size_t length = strlen(path);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t ending = strlen(formats[i].ending);
        if (length >= ending && strcasecmp(path + length - ending, formats[i].ending) == 0)
            return formats[i].write;
    }
    fail(error, "cannot tell the format of %s: its name must end in one of", path);
    list_endings(error, 0);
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
