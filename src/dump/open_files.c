#include "dump/open_files.h"

#include "util/text.h"

#include <fcntl.h>
#include <unistd.h>

/* The line is like "lock: 1: POSIX  ADVISORY  WRITE 12 08:01:34 5 EOF". */
static struct open_file with_lock(struct open_file file, char *line)
{
    *(strstr(line, "FLOCK") ? &file.has_flock : &file.has_range_lock) = true;
    char *range = strchr(strrchr(line, ':'), ' ');
    file.range = (struct file_range){0, INT64_MAX, strstr(line, " READ ")};
    if (range)
        file.range.first = strtoll(range, &range, 10);
    if (range && !strstr(range, "EOF"))
        file.range.last = strtoll(range, NULL, 10);
    return file;
}

static void describe(open_file_list *files, pid_t pid, int fd, const char *name)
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
        } else if (starts_with(line, "pos:")) {
            file.position = strtoll(line + strlen("pos:"), NULL, 10);
        } else if (starts_with(line, "lock:")) {
            vector_push(files, with_lock(file, line));
        }
    }
    if (info)
        fclose(info);
    vector_push(files, file);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

open_file_list open_files_find(const char **names, size_t count)
{
    open_file_list files = {0};
    if (!count)
        return files;
    qsort(names, count, sizeof *names, compare_names);
    pid_list pids = {0};
    proc_list_processes(&pids);
    vector_each (pid, &pids) {
        pid_list fds = {0};
        proc_list_fds(*pid, &fds);
        vector_each (fd, &fds) {
            char *name = proc_fd_name(*pid, *fd);
            const char **wanted =
                name ? bsearch(&name, names, count, sizeof *names, compare_names) : NULL;
            if (wanted)
                describe(&files, *pid, *fd, *wanted);
            free(name);
        }
        vector_free(&fds);
    }
    vector_free(&pids);
    return files;
}
