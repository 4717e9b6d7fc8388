#include "output_paths.h"

#include "common/output_path.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int output_paths_resolve(struct output_paths *paths, const struct text_list *patterns,
                         int (*check)(const char *path, struct error *error), struct error *error)
{
    for (paths->count = 0; paths->count < patterns->count; paths->count++) {
        const char *pattern = patterns->items[paths->count];
        char *path = paths->items[paths->count];
        if (strcmp(pattern, "-") == 0)
            return fail(error, "to write to stdout, name the format, as in --format json");
        if (output_path_resolve(pattern, getpid(), path, error) < 0)
            return -1;
        if (!strchr(pattern, '%')) /* messages then name it as the user did */
            snprintf(path, PATH_MAX, "%s", pattern);
        if (check(path, error) < 0)
            return -1;
    }
    return 0;
}

bool output_replaces_input(const char *output, char *const *inputs, int count)
{
    struct stat written, read;
    if (stat(output, &written) < 0 || !S_ISREG(written.st_mode))
        return false;
    for (int i = 0; i < count; i++) {
        int status = strcmp(inputs[i], "-") ? stat(inputs[i], &read) : fstat(STDIN_FILENO, &read);
        if (status == 0 && read.st_dev == written.st_dev && read.st_ino == written.st_ino)
            return true;
    }
    return false;
}

int output_refuse_replacing(const char *output, struct error *error)
{
    return fail(error,
                "%s is also an input, and could lose some of what it holds; write to "
                "another file",
                output);
}
