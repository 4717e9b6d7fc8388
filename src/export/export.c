#include "export/export.h"

#include "common/macros.h"
#include "common/output_path.h"
#include "util/output_file.h"

#include <strings.h>

enum subject { PROFILE, COMPARISON };

#define ROW(ending, other_name, ...) {ending, other_name, .write = __VA_ARGS__},
static const struct format {
    const char *ending, *other_name;
    profile_writer *write;
    diff_writer *write_diff; /* or NULL */
} formats[] = {OUTPUT_FORMATS(ROW)};

static bool can_write(const struct format *format, enum subject subject)
{
    return subject == PROFILE || format->write_diff;
}

/* Adds the endings to the message, each without its first few characters. */
static void list_endings(enum subject subject, size_t skipped, struct error *error)
{
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (can_write(format, subject))
            fail(error, "%s %s", error->message, format->ending + skipped);
}

static const struct format *format_named(const char *name, enum subject subject,
                                         struct error *error)
{
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (can_write(format, subject) &&
            (strcasecmp(name, format->ending + strlen(".")) == 0 ||
             (format->other_name && strcasecmp(name, format->other_name) == 0)))
            return format;
    fail(error, "unknown format '%s'%s; choose one of", name,
         subject == COMPARISON ? " for a comparison" : "");
    list_endings(subject, strlen("."), error);
    return NULL;
}

static const struct format *format_of_path(const char *path, enum subject subject,
                                           struct error *error)
{
    const char *ending = output_path_ending(path);
    const struct format *format =
        ending ? format_named(ending + strlen("."), subject, error) : NULL;
    if (!format) {
        fail(error, "%s names no format%s: end it in one of", path,
             subject == COMPARISON ? " for a comparison" : "");
        list_endings(subject, 0, error);
    }
    return format;
}

profile_writer *export_writer_named(const char *name, struct error *error)
{
    const struct format *format = format_named(name, PROFILE, error);
    return format ? format->write : NULL;
}

diff_writer *export_diff_writer_named(const char *name, struct error *error)
{
    const struct format *format = format_named(name, COMPARISON, error);
    return format ? format->write_diff : NULL;
}

int export_check(const char *path, struct error *error)
{
    return output_file_check(path, error) == 0 && format_of_path(path, PROFILE, error) ? 0 : -1;
}

int export_diff_check(const char *path, struct error *error)
{
    return output_file_check(path, error) == 0 && format_of_path(path, COMPARISON, error) ? 0 : -1;
}

static int close_file(struct output_file *file, int writer_status, struct error *error)
{
    if (writer_status == 0)
        return output_file_commit(file, error);
    fail(error, "cannot write %s: %s", file->path, error->message);
    output_file_discard(file);
    return -1;
}

int export_file(const char *path, const struct profile *profile,
                const struct export_options *options, struct error *error)
{
    struct output_file file;
    const struct format *format = format_of_path(path, PROFILE, error);
    if (!format || output_file_open(&file, path, error) < 0)
        return -1;
    return close_file(&file, format->write(file.stream, profile, options, error), error);
}

int export_diff_file(const char *path, const struct comparison *comparison,
                     const struct export_options *options, struct error *error)
{
    struct output_file file;
    const struct format *format = format_of_path(path, COMPARISON, error);
    if (!format || output_file_open(&file, path, error) < 0)
        return -1;
    return close_file(&file, format->write_diff(file.stream, comparison, options, error), error);
}
