#include "import/import.h"

#include "common/macros.h"
#include "import/readers.h"
#include "profile/known_values.h"
#include "profile/merge.h"
#include "profile/metrics.h"
#include "profile/stall_list.h"
#include "util/text.h"

#include <inttypes.h>

#define AT(field) offsetof(struct import_options, field)
const struct option_spec import_option_specs[] = {
    {"interval", 'i', OPTION_DURATION, AT(interval_ns), "TIME",
     "the time of one count in collapsed stacks"},
    {"value", 0, OPTION_TEXT, AT(value_type), "NAME",
     "which of a profile's values to use, such as alloc_objects, peak or lock"},
    {0},
};

#define ROW(recognize, read) {recognize, read},
static const struct {
    format_recognizer *recognize;
    profile_reader *read;
} formats[] = {INPUT_FORMATS(ROW)};

static int read_by_content(struct profile *profile, struct input *input,
                           const struct import_options *options, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].recognize(input->bytes, input->size))
            return formats[i].read(profile, input, options, error);
    return fail(error, "this is not a profile: wick reads " INPUT_FORMAT_NAMES);
}

static int apply_interval(struct profile *profile, int64_t interval_ns, struct error *error)
{
    if (!interval_ns)
        return 0;
    struct metric *metric = first_metric(profile);
    if (metric->unit != UNIT_NANOSECONDS && metric->unit != UNIT_SAMPLES)
        return fail(error, "the profile counts %s%s, so an interval of time does not apply",
                    metric_name(profile, metric), metric->unit == UNIT_BYTES ? " in bytes" : "");
    if (metric->unit == UNIT_SAMPLES && metric_rescale(metric, interval_ns, error) < 0)
        return -1;
    metric->unit = UNIT_NANOSECONDS;
    metric->interval = interval_ns;
    return 0;
}

/* A note besides the one on having no samples may say what wick could not see. */
static bool saw_all_occurrences(const struct profile *profile)
{
    if (first_metric(profile) == stall_metric_of(profile))
        return profile_figure(profile, FIGURE_STALL_ABOVE, 0) > 0;
    return known_value_of(profile, first_metric(profile))->is_exhaustive &&
           profile->notes.count == 1;
}

static int check_total(const struct profile *profile, bool may_be_empty, struct error *error)
{
    __int128_t total = metric_total(first_metric(profile));
    if (total > MAX_TOTAL)
        return fail(error, MAX_TOTAL_MESSAGE);
    if (total > 0 || may_be_empty)
        return 0;
    metrics_each (metric, profile)
        if (metric_total(metric))
            return fail(error, "the profile has no samples of %s, but has others: try --value %s",
                        metric_name(profile, first_metric(profile)), metric_name(profile, metric));
    size_t notes = profile->notes.count; /* a recording's last says why */
    return notes ? fail(error, "the profile is empty. %s",
                        profile_string(profile, profile->notes.items[notes - 1]))
                 : fail(error, "the profile is empty: it has no samples");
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
        check_total(profile,
                    options->may_be_empty ||
                        (options->may_lack_waits && saw_all_occurrences(profile)),
                    error) < 0) {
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
    /* One file among many may be empty, since it can be of a period in which nothing ran. */
    struct import_options each = *options;
    each.may_be_empty |= count > 1;
    struct profile *merged = merge_files(paths, count, &each, error);
    if (merged && check_total(merged, options->may_be_empty, error) < 0) {
        profile_free(merged);
        return NULL;
    }
    return merged;
}
