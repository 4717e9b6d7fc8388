#include "aggregate/output/file_series.h"

#include "common/output_path.h"

#include <time.h>
#include <unistd.h>

static const char *find_time_mark(const char *pattern)
{
    for (; (pattern = strchr(pattern, '%')) && pattern[1]; pattern += pattern[1] == '%' ? 2 : 1)
        if (pattern[1] == 't')
            return pattern;
    return NULL;
}

/* The pattern is known to name a format. */
static char *with_time_mark(const char *pattern)
{
    if (find_time_mark(pattern))
        return xstrdup(pattern);
    const char *ending = output_path_ending(pattern);
    return xasprintf("%.*s-%%t%s", (int)(ending - pattern), pattern, ending);
}

int file_series_init(struct file_series *series, const char *pattern, pid_t pid,
                     struct error *error)
{
    char *marked = with_time_mark(pattern);
    int result = 0;
    for (const char *next = marked, *mark; next && result == 0; next = mark ? mark + 2 : NULL) {
        char path[PATH_MAX] = ""; /* an empty piece leaves it without an end */
        mark = find_time_mark(next);
        /* A slash keeps the later pieces from getting the current folder. */
        bool is_later = series->pieces.count > 0;
        char *piece = xasprintf("%s%.*s", is_later ? "/" : "",
                                (int)(mark ? (size_t)(mark - next) : strlen(next)), next);
        if ((result = output_path_resolve(piece, pid, path, error)) == 0)
            vector_push(&series->pieces, xstrdup(path + is_later));
        free(piece);
    }
    free(marked);
    return result;
}

void file_series_free(struct file_series *series)
{
    vector_each (piece, &series->pieces)
        free(*piece);
    vector_each (file, &series->written)
        free(file->path);
    vector_free(&series->pieces);
    vector_free(&series->written);
}

char *file_series_path(const struct file_series *series, time_t start)
{
    char name[32], *path = xstrdup(series->pieces.items[0]);
    strftime(name, sizeof name, "%Y%m%d-%H%M%S", gmtime_r(&start, &(struct tm){0}));
    for (size_t i = 1; i < series->pieces.count; i++)
        path = reconcat(path, path, name, series->pieces.items[i], NULL);
    return path;
}

void file_series_add(struct file_series *series, const char *path, bool has_own_folder,
                     int64_t keep)
{
    size_t count = series->written.count;
    if (!keep || (count && strcmp(series->written.items[count - 1].path, path) == 0))
        return;
    vector_push(&series->written, (struct written_file){xstrdup(path), has_own_folder});
    if ((int64_t)count < keep)
        return;
    struct written_file *oldest = series->written.items;
    unlink(oldest->path);
    if (oldest->has_own_folder) {
        *strrchr(oldest->path, '/') = '\0';
        rmdir(oldest->path);
    }
    free(oldest->path);
    memmove(oldest, oldest + 1, --series->written.count * sizeof *oldest);
}
