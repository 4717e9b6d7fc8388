#include "dump/open_files.h"

#include "util/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

char *open_file_name(pid_t pid, int fd)
{
    char path[64], name[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    ssize_t length = readlink(path, name, sizeof name);
    return length > 0 ? xmemdup(name, length, length + 1) : NULL;
}

static struct open_file describe(pid_t pid, int fd, const char *name)
{
    char line[256];
    struct open_file file = {pid, fd, .name = name};
    snprintf(line, sizeof line, "fdinfo/%d", fd);
    FILE *info = proc_open_stream(pid, line);
    while (info && fgets(line, sizeof line, info)) {
        if (starts_with(line, "flags:")) {
            long mode = strtol(line + strlen("flags:"), NULL, 8) & O_ACCMODE;
            file.can_read = mode != O_WRONLY;
            file.can_write = mode != O_RDONLY;
        } else if (starts_with(line, "lock:")) {
            *(strstr(line, "FLOCK") ? &file.has_flock : &file.has_range_lock) = true;
        }
    }
    if (info)
        fclose(info);
    return file;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The entries of a folder whose names are numbers. */
static pid_list list_numbers(const char *path)
{
    pid_list numbers = {0};
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
            vector_push(&numbers, (pid_t)strtol(entry->d_name, NULL, 10));
    if (folder)
        closedir(folder);
    return numbers;
}

open_file_list open_files_find(const char **names, size_t count)
{
    open_file_list files = {0};
    if (!count)
        return files;
    qsort(names, count, sizeof *names, compare_names);
    pid_list pids = list_numbers("/proc");
    vector_each (pid, &pids) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/fd", *pid);
        pid_list fds = list_numbers(path);
        vector_each (fd, &fds) {
            char *name = open_file_name(*pid, *fd);
            const char **wanted =
                name ? bsearch(&name, names, count, sizeof *names, compare_names) : NULL;
            if (wanted)
                vector_push(&files, describe(*pid, *fd, *wanted));
            free(name);
        }
        vector_free(&fds);
    }
    vector_free(&pids);
    return files;
}
