#include "symbolize/dotnet/map_file.h"

#include "util/proc.h"
#include "util/text.h"

#include <fcntl.h>
#include <unistd.h>

/* On a file without a link, these modes say that a wick asked for it. */
enum { MODE_IN_USE = S_IRUSR, MODE_DISCARDED = S_IWUSR };

struct fd_path {
    char text[64];
};

static struct fd_path path_of(pid_t pid, int fd)
{
    struct fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", pid, fd);
    return path;
}

void map_file_init(struct map_file *file, pid_t pid, const char *prefix, pid_t own_pid,
                   const char *ending)
{
    *file = (struct map_file){pid, .fd = -1, .writer_fd = -1};
    snprintf(file->name, sizeof file->name, "%s-%d.%s", prefix, own_pid, ending);
}

void map_file_close(struct map_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = file->writer_fd = -1;
}

bool map_file_exists(const struct map_file *file, int folder_fd)
{
    return fstatat(folder_fd, file->name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool has_mark(const struct stat *status, mode_t mode)
{
    return status->st_nlink == 0 && (status->st_mode & ACCESSPERMS) == mode;
}

/* Returns the process's descriptor for a file of this name, or -1. */
static int find_writer(const struct map_file *file)
{
    pid_list fds = {0};
    int found = -1;
    proc_list_fds(file->pid, &fds);
    for (size_t i = 0; i < fds.count && found < 0; i++) {
        struct stat status;
        char *path = proc_fd_name(file->pid, fds.items[i]);
        if (path && starts_with(basename(path), file->name) &&
            stat(path_of(file->pid, fds.items[i]).text, &status) == 0 &&
            !has_mark(&status, MODE_DISCARDED))
            found = fds.items[i];
        free(path);
    }
    vector_free(&fds);
    return found;
}

static bool replace(struct map_file *file, int fd, int writer_fd)
{
    if (fd < 0)
        return false;
    map_file_close(file);
    file->fd = fd;
    file->writer_fd = writer_fd;
    return true;
}

bool map_file_join(struct map_file *file)
{
    int writer_fd = find_writer(file);
    return writer_fd >= 0 &&
           replace(file,
                   open_regular_file(-1, path_of(file->pid, writer_fd).text, 0, &(struct stat){0}),
                   writer_fd);
}

bool map_file_take(struct map_file *file, int folder_fd)
{
    if (!replace(file, open_regular_file(folder_fd, file->name, O_NOFOLLOW, &(struct stat){0}), -1))
        return false;
    fchmod(file->fd, MODE_IN_USE);
    unlinkat(folder_fd, file->name, 0);
    return true;
}

bool map_file_is_being_written(struct map_file *file)
{
    struct stat ours, theirs;
    if (file->fd >= 0 && file->writer_fd < 0)
        file->writer_fd = find_writer(file);
    return file->writer_fd >= 0 && fstat(file->fd, &ours) == 0 &&
           stat(path_of(file->pid, file->writer_fd).text, &theirs) == 0 &&
           ours.st_ino == theirs.st_ino && ours.st_dev == theirs.st_dev;
}

bool map_file_is_wicks(const struct map_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 && has_mark(&status, MODE_IN_USE);
}

off_t map_file_size(const struct map_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 ? status.st_size : 0;
}

void map_file_discard(const struct map_file *file)
{
    if (map_file_is_wicks(file) && fchmod(file->fd, MODE_DISCARDED) == 0)
        (void)!truncate(path_of(getpid(), file->fd).text, 0);
}
