#include "aggregate/output/outputs.h"

#include "common/macros.h"
#include "common/output_path.h"
#include "util/clock.h"
#include "util/output_file.h"
#include "util/text.h"

#include <unistd.h>

/* Without --keep, a lasting failure would otherwise fill the temporary folder. */
enum { MAX_RESCUES = 8 };

static int add_file(struct outputs *outputs, const char *pattern, pid_t pid, struct error *error)
{
    char path[PATH_MAX];
    struct output *file = &outputs->files[outputs->count++];
    if (output_path_resolve(pattern, pid, path, error) < 0 || export_check(path, error) < 0)
        return -1;
    if (!outputs->continuous.every_ns) {
        file->path = xstrdup(path);
        return 0;
    }
    if (file_series_init(&file->series, pattern, pid, error) < 0)
        return -1;
    file->path = file_series_path(&file->series, outputs->period_name);
    return export_check(file->path, error);
}

int outputs_init(struct outputs *outputs, const struct options *options, const char *default_path,
                 pid_t pid, struct error *error)
{
    const struct output_options *output = &options->output;
    *outputs = (struct outputs){
        .options = {.threads = output->threads, .lines = output->lines, .source = output->source},
        .continuous = options->continuous,
        .period_name = clock_ns(CLOCK_REALTIME) / NS_PER_S};
    int result = default_path && options_use_default_output(options)
                     ? add_file(outputs, default_path, pid, error)
                     : 0;
    for (int i = 0; result == 0 && i < output->paths.count; i++)
        result = add_file(outputs, output->paths.items[i], pid, error);
    if (result == 0 && options->continuous.push &&
        !(outputs->pusher = pusher_new(options->continuous.push, error)))
        result = -1;
    if (result < 0)
        outputs_free(outputs);
    return result;
}

void outputs_free(struct outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++) {
        free(outputs->files[i].path);
        free(outputs->files[i].failure);
        free(outputs->files[i].rescued_path);
        file_series_free(&outputs->files[i].series);
    }
    outputs->count = 0;
    if (outputs->pusher)
        outputs->pushed = pusher_finish(outputs->pusher);
    outputs->pusher = NULL;
}

int outputs_checkpoint(const struct outputs *outputs, const struct profile *profile,
                       struct error *error)
{
    int result = 0;
    for (int i = 0; i < outputs->count; i++)
        if (!output_file_is_stream(outputs->files[i].path) &&
            export_file(outputs->files[i].path, profile, &outputs->options, error) < 0)
            result = -1;
    return result;
}

/* Returns where the profile was saved, or NULL. The folder is new and private. */
static char *save_in_temporary_folder(const char *path, const struct profile *profile,
                                      const struct export_options *options)
{
    const char *parents[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i] || parents[i][0] != '/')
            continue;
        struct error ignored;
        char *folder = xasprintf("%s/wick-XXXXXX", parents[i]);
        char *saved = mkdtemp(folder) ? xasprintf("%s/%s", folder, lbasename(path)) : NULL;
        if (saved && export_file(saved, profile, options, &ignored) < 0) {
            rmdir(folder);
            free(saved);
            saved = NULL;
        }
        free(folder);
        if (saved)
            return saved;
    }
    return NULL;
}

/* A period that is written twice gets one rescued file. Returns whether the profile was saved. */
static bool rescue(struct outputs *outputs, struct output *file, const struct profile *profile)
{
    struct error ignored;
    if (file->rescued_path &&
        export_file(file->rescued_path, profile, &outputs->options, &ignored) == 0)
        return true;
    if (!outputs->continuous.keep && outputs->failed_writes >= MAX_RESCUES)
        return false;
    free(file->rescued_path);
    file->rescued_path = save_in_temporary_folder(file->path, profile, &outputs->options);
    if (file->rescued_path)
        file_series_add(&file->series, file->rescued_path, true, outputs->continuous.keep);
    return file->rescued_path;
}

const char *outputs_write(struct outputs *outputs, const struct profile *profile)
{
    const char *first_failure = NULL;
    for (struct output *file = outputs->files; file < outputs->files + outputs->count; file++) {
        struct error error;
        free(file->failure);
        file->failure = NULL;
        if (export_file(file->path, profile, &outputs->options, &error) == 0) {
            file_series_add(&file->series, file->path, false, outputs->continuous.keep);
            continue;
        }
        file->failure =
            rescue(outputs, file, profile)
                ? xasprintf("%s; saved it as %s instead", error.message, file->rescued_path)
                : xstrdup(error.message);
        first_failure = first_failure ? first_failure : file->failure;
    }
    return first_failure;
}

void outputs_end_period(struct outputs *outputs, const struct profile *profile,
                        struct profile *next)
{
    /* No name is used twice, even if the clock is set back. */
    outputs->period_name = MAX(outputs->period_name + 1, next->start_unix_ns / NS_PER_S);
    for (struct output *file = outputs->files; file < outputs->files + outputs->count; file++) {
        if (file->failure) {
            text_report("", file->failure);
            outputs->failed_writes++;
        }
        free(file->rescued_path);
        file->rescued_path = NULL;
        free(file->path);
        file->path = file_series_path(&file->series, outputs->period_name);
    }
    if (outputs->failed_writes)
        profile_add_note(next, "Files of earlier periods could not be written.");
    if (!outputs->pusher)
        return;
    pusher_send(outputs->pusher, profile, outputs->options.threads);
    if (pusher_counts(outputs->pusher).dropped)
        profile_add_note(next, "Earlier profiles were dropped before the server took them.");
}

void outputs_finish(struct outputs *outputs, const struct profile *profile)
{
    if (!outputs->pusher)
        return;
    pusher_send(outputs->pusher, profile, outputs->options.threads);
    outputs->pushed = pusher_finish(outputs->pusher);
    outputs->pusher = NULL;
}
