#include "common/output_path.h"

#include "common/macros.h"
#include "common/output_formats.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ENDING(ending, ...) ending,
#define SPACED_ENDING(ending, ...) " " ending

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

const char *output_path_ending(const char *path)
{
    static const char *const endings[] = {OUTPUT_FORMATS(ENDING)};
    const char *end = strchr(path, '\0');
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strlen(path) >= strlen(endings[i]) &&
            strcasecmp(end - strlen(endings[i]), endings[i]) == 0)
            return end - strlen(endings[i]);
    return NULL;
}

int output_path_check(const char *pattern, struct error *error)
{
    char path[PATH_MAX];
    if (output_path_resolve(pattern, getpid(), path, error) < 0)
        return -1;
    if (!output_path_ending(path))
        return fail(error, "%s names no format: end it in one of" OUTPUT_FORMATS(SPACED_ENDING),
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
