#include "common/output_path.h"

#include "common/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void format_time(char *text, size_t size)
{
    struct tm parts;
    time_t now = time(NULL);
    strftime(text, size, "%Y%m%d-%H%M%S", gmtime_r(&now, &parts));
}

int output_path_resolve(const char *pattern, pid_t pid, char path[PATH_MAX], struct error *error)
{
    size_t length = 0;
    if (pattern[0] != '/') {
        if (!getcwd(path, PATH_MAX - 1))
            return fail(error, "cannot write %s: %m", pattern);
        length = strlen(path);
        if (length > 1)
            path[length++] = '/';
    }
    for (const char *next = pattern; *next; next++) {
        char part[32] = {*next};
        if (next[0] == '%' && next[1] && strchr("pt%", next[1])) {
            if (*++next == 'p')
                snprintf(part, sizeof part, "%d", pid);
            else if (*next == 't')
                format_time(part, sizeof part);
        }
        length += snprintf(path + length, PATH_MAX - length, "%s", part);
        if (length >= PATH_MAX)
            return fail(error, "the path %.64s... is too long", pattern);
    }
    return 0;
}

static bool has_known_ending(const char *path)
{
    static const char *const endings[] = {".html", ".folded", ".collapsed", ".pb.gz",
                                          ".svg",  ".txt",    ".md",        ".json"};
    size_t length = strlen(path);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (length >= strlen(endings[i]) &&
            strcasecmp(path + length - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

int output_path_check(const char *pattern, struct error *error)
{
    char path[PATH_MAX];
    if (output_path_resolve(pattern, getpid(), path, error) < 0)
        return -1;
    if (!has_known_ending(path))
        return fail(error,
                    "%s names no format: use .html, .folded, .collapsed, .pb.gz, .svg, "
                    ".speedscope.json, .txt, .md or .json",
                    pattern);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return fail(error, "cannot write %s: it is a directory", pattern);
    if (!exists || S_ISREG(status.st_mode))
        strrchr(path, '/')[1] = '\0';
    if (access(path, W_OK) < 0)
        return fail(error, "cannot write %s: %m", pattern);
    return 0;
}
