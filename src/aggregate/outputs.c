#include "aggregate/outputs.h"

#include "common/macros.h"
#include "common/output_path.h"
#include "util/output_file.h"

#include <unistd.h>

int outputs_init(struct outputs *outputs, const struct output_options *options,
                 const char *default_path, pid_t pid, struct error *error)
{
    *outputs = (struct outputs){.options = {.threads = options->threads, .lines = options->lines}};
    for (int i = 0; i < MAX(options->paths.count, 1); i++) {
        char path[PATH_MAX];
        const char *pattern = options->paths.count ? options->paths.items[i] : default_path;
        if (output_path_resolve(pattern, pid, path, error) < 0 || export_check(path, error) < 0) {
            outputs_free(outputs);
            return -1;
        }
        outputs->files[outputs->count++].path = xstrdup(path);
    }
    return 0;
}

void outputs_free(struct outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++) {
        free(outputs->files[i].path);
        free(outputs->files[i].failure);
    }
    outputs->count = 0;
}

void outputs_checkpoint(const struct outputs *outputs, const struct profile *profile)
{
    for (int i = 0; i < outputs->count; i++) {
        struct error ignored;
        if (!output_file_is_stream(outputs->files[i].path))
            export_file(outputs->files[i].path, profile, &outputs->options, &ignored);
    }
}

/* Returns where the profile was saved, or NULL. The folder is new and private. */
static char *rescue(const char *path, const struct profile *profile,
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

const char *outputs_write(struct outputs *outputs, const struct profile *profile)
{
    const char *first_failure = NULL;
    for (struct output *file = outputs->files; file < outputs->files + outputs->count; file++) {
        struct error error;
        free(file->failure);
        file->failure = NULL;
        if (export_file(file->path, profile, &outputs->options, &error) == 0)
            continue;
        char *saved = rescue(file->path, profile, &outputs->options);
        file->failure = saved ? xasprintf("%s; saved it as %s instead", error.message, saved)
                              : xstrdup(error.message);
        free(saved);
        first_failure = first_failure ? first_failure : file->failure;
    }
    return first_failure;
}
