#include "output_paths.h"

#include "common/output_path.h"

#include <stdio.h>
#include <string.h>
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
