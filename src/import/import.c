#include "import/import.h"

#include "common/macros.h"
#include "import/collapsed.h"
#include "import/html.h"
#include "import/limits.h"
#include "import/pprof.h"
#include "import/stackprof.h"
#include "profile/merge.h"
#include "util/text.h"

#include <inttypes.h>

/* What to say of a file that people may well try, or NULL. */
static const char *explain_foreign(const char *start, size_t size)
{
    static const struct {
        const char *signature, *message;
    } known[] = {
        {"\xff\xfe", "the text is in UTF-16 or UTF-32; convert it to UTF-8"},
        {"\xfe\xff", "the text is in UTF-16; convert it to UTF-8"},
        {"\x04\x08{", "this is a Ruby Marshal dump; convert it with 'stackprof --json'"},
        {"PERFILE2", "this is a perf.data file; collapse the output of 'perf script' first"},
        {"\177ELF", "this is a program, not a profile; try 'wick record'"},
        {GZIP_SIGNATURE, "the file is gzipped twice; unpack it once"},
        {"\x28\xb5\x2f\xfd", "the file is packed by zstd; unpack it first"},
        {"\3757zXZ", "the file is packed by xz; unpack it first"},
        {"BZh91AY", "the file is packed by bzip2; unpack it first"},
        {"PK\3\4", "this is a zip archive; unpack it first"},
        {"<?xml", "this is SVG or other XML, from which no profile can be read back"},
        {"<!DOCTYPE html", "this page holds no profile written by wick"},
        {"<!doctype html", "this page holds no profile written by wick"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strncmp(start, known[i].signature, strlen(known[i].signature)) == 0)
            return known[i].message;
    if (size >= 4 && !start[0] != !start[1] && !start[0] == !start[2] && !start[1] == !start[3])
        return "the text seems to be in UTF-16; convert it to UTF-8";
    return NULL;
}

enum format { FORMAT_STACKPROF, FORMAT_PAGE, FORMAT_PPROF };

static int read_whole(struct profile *profile, struct input *input, enum format format,
                      const struct import_options *options, struct error *error)
{
    if (input_read_all(input, format == FORMAT_STACKPROF ? MAX_JSON_SIZE : MAX_WHOLE_SIZE, error) <
        0)
        return -1;
    if (format == FORMAT_PAGE)
        return html_read(profile, input->bytes, input->size, error);
    if (format == FORMAT_PPROF)
        return pprof_read(profile, input->bytes, input->size, options->value_type, error);
    size_t mark = byte_order_mark_size(input->bytes);
    return stackprof_read(profile, input->bytes + mark, input->size - mark, error);
}

static int read_by_content(struct profile *profile, struct input *input,
                           const struct import_options *options, struct error *error)
{
    const char *start = input->bytes;
    if (stackprof_recognize(start + byte_order_mark_size(start)))
        return read_whole(profile, input, FORMAT_STACKPROF, options, error);
    if (html_recognize(start, input->size))
        return read_whole(profile, input, FORMAT_PAGE, options, error);
    const char *foreign = explain_foreign(start, input->size);
    if (foreign)
        return fail(error, "%s", foreign);
    if (pprof_recognize(start, input->size))
        return read_whole(profile, input, FORMAT_PPROF, options, error);
    if (memchr(start, '\0', MIN(input->size, strcspn(start, "\n") + 1)))
        return fail(error, "this is not a profile: wick reads pprof, its own pages, collapsed "
                           "stacks and stackprof's JSON");
    return collapsed_read(profile, input, error);
}

static int apply_interval(struct profile *profile, int64_t interval_ns, struct error *error)
{
    if (!interval_ns)
        return 0;
    if (profile->unit == UNIT_EVENTS)
        return fail(error, "the profile counts %s, so an interval of time does not apply",
                    profile->event ? profile_string(profile, profile->event) : "events");
    if (profile->unit == UNIT_SAMPLES && profile_rescale(profile, interval_ns, error) < 0)
        return -1;
    profile->unit = UNIT_NANOSECONDS;
    profile->interval = interval_ns;
    return 0;
}

static int check_total(const struct profile *profile, bool may_be_empty, struct error *error)
{
    __int128_t total = profile_total(profile);
    if (total > MAX_TOTAL)
        return fail(error, MAX_TOTAL_MESSAGE);
    return total > 0 || may_be_empty ? 0 : fail(error, "the profile is empty: it has no samples");
}

/* Messages quote the file, whose bytes must not reach a terminal. */
static void name_error(const char *name, uint64_t line, struct error *error)
{
    char *message = text_printable(error->message);
    if (line)
        fail(error, "%s:%" PRIu64 ": %s", name, line, message);
    else
        fail(error, "%s: %s", name, message);
    free(message);
}

struct profile *import_stream(FILE *file, const char *name, const struct import_options *options,
                              struct error *error)
{
    struct input input;
    struct profile *profile = profile_new();
    if (input_open(&input, file, error) < 0 ||
        read_by_content(profile, &input, options, error) < 0 ||
        apply_interval(profile, options->interval_ns, error) < 0 ||
        check_total(profile, options->may_be_empty, error) < 0) {
        name_error(name, input.line, error);
        profile_free(profile);
        profile = NULL;
    }
    input_close(&input);
    return profile;
}

struct profile *import_file(const char *path, const struct import_options *options,
                            struct error *error)
{
    if (strcmp(path, "-") == 0)
        return import_stream(stdin, "stdin", options, error);
    FILE *file = fopen(path, "re");
    if (!file) {
        fail(error, "cannot read %s: %m", path);
        return NULL;
    }
    struct profile *profile = import_stream(file, path, options, error);
    fclose(file);
    return profile;
}

/* Merges in pairs, so that few profiles are in memory at once and none is copied often. */
static struct profile *merge_files(char *const *paths, size_t count,
                                   const struct import_options *options, struct error *error)
{
    if (count == 1)
        return import_file(paths[0], options, error);
    size_t half = count / 2;
    struct profile *first = merge_files(paths, half, options, error);
    struct profile *second = first ? merge_files(paths + half, count - half, options, error) : NULL;
    struct profile *merged = second ? profile_merge(first, second, error) : NULL;
    if (second && !merged) {
        char *pair = xasprintf("cannot merge %s and %s", paths[0], paths[half]);
        name_error(pair, 0, error);
        free(pair);
    }
    profile_free(first);
    profile_free(second);
    return merged;
}

struct profile *import_files(char *const *paths, size_t count, const struct import_options *options,
                             struct error *error)
{
    /* One of many may be a period in which nothing ran. */
    struct import_options each = *options;
    each.may_be_empty |= count > 1;
    struct profile *merged = merge_files(paths, count, &each, error);
    if (merged && check_total(merged, options->may_be_empty, error) < 0) {
        profile_free(merged);
        return NULL;
    }
    return merged;
}
