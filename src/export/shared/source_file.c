#include "export/shared/source_file.h"

#include "util/memory.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

/* The path comes from a profile, so it may name a pipe or a device, on which opening has effects,
 * or an endless file in /proc, which claims to be empty. */
static FILE *open_regular(const char *path, off_t max_size)
{
    struct stat status;
    bool is_fit = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
                  status.st_size <= max_size;
    return is_fit ? fopen(path, "re") : NULL;
}

FILE *source_file_open(const char *path, const char *directory, off_t max_size)
{
    FILE *source = NULL;
    for (const char *rest = path; directory && *rest && !source; rest = strchrnul(rest + 1, '/')) {
        char *moved = concat(directory, "/", rest, NULL);
        source = open_regular(moved, max_size);
        free(moved);
    }
    return source ? source : open_regular(path, max_size);
}
