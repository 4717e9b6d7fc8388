#include "symbolize/dwarf/source_path.h"

#include "util/memory.h"

#include <stdbool.h>
#include <string.h>

static void remove_dots(char *path)
{
    char *floor = path + (path[0] == '/'), *out = floor; /* ".." removes nothing below floor */
    for (const char *part = floor; *part; part += *part == '/') {
        size_t length = strcspn(part, "/");
        bool is_parent = length == 2 && memcmp(part, "..", 2) == 0;
        if (is_parent && out > floor) {
            while (out > floor && *--out != '/')
                continue;
        } else if (length > 1 || (length == 1 && *part != '.')) {
            if (out > path && out[-1] != '/')
                *out++ = '/';
            memmove(out, part, length);
            out += length;
            floor = is_parent ? out : floor;
        }
        part += length;
    }
    *out = '\0';
}

char *source_path(const char *folder, const char *file)
{
    /* libdw has already joined the folder to the files that lie directly in it. */
    size_t length = folder ? strlen(folder) : 0;
    bool is_whole =
        !length || file[0] == '/' || (strncmp(file, folder, length) == 0 && file[length] == '/');
    char *path = is_whole ? xstrdup(file) : concat(folder, "/", file, NULL);
    remove_dots(path);
    return path;
}
