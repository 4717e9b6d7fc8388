#include "util/output_file.h"

#include "util/memory.h"
#include "util/stop_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_NAME_TRIES = 100, READER_POLL_US = 20000 };

static int cannot_write(const char *path, struct error *error)
{
    return fail(error, "cannot write %s: %m", path);
}

/* Returns the length of the path's folder, including its last slash. */
static int directory_length(const char *path)
{
    return lbasename(path) - path;
}

/* Unlike realpath, follows a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
    char *current = xstrdup(path), link[PATH_MAX];
    for (int hops = 0; hops < MAX_LINKS; hops++) {
        ssize_t length = readlink(current, link, sizeof link);
        if (length <= 0)
            break;
        int kept = link[0] == '/' ? 0 : directory_length(current);
        char *next = xasprintf("%.*s%.*s", kept, current, (int)length, link);
        free(current);
        current = next;
    }
    return current;
}

struct descriptor_path {
    char text[32];
};

static struct descriptor_path path_of(int fd)
{
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

/* Gives the open file a hidden name beside the target, or with fd -1 creates one there. Stop
 * signals wait until that name is gone. Not mkstemp, whose files ignore the umask. */
static int name_temporary(struct output_file *file, int fd, mode_t mode)
{
    sigset_t stops = stop_signals();
    file->blocks_signals = pthread_sigmask(SIG_BLOCK, &stops, &file->earlier_mask) == 0;
    for (int try = 0; try < MAX_NAME_TRIES; try++) {
        char *name = xasprintf("%.*s.wick-%d-%d.tmp", directory_length(file->target), file->target,
                               getpid(), try);
        int result = fd < 0 ? open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)
                            : linkat(AT_FDCWD, path_of(fd).text, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
        if (result >= 0) {
            file->temporary = name;
            return result;
        }
        free(name);
        if (errno != EEXIST)
            break;
    }
    return -1;
}

/* A file without a name goes with the process, however that ends. Some file systems, such as NFS,
 * have no such files, and naming one later takes /proc. */
static int create_temporary(struct output_file *file, mode_t mode)
{
    char *directory = xasprintf("%.*s.", directory_length(file->target), file->target);
    int fd = open(directory, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    free(directory);
    if (fd >= 0 && access(path_of(fd).text, F_OK) == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return name_temporary(file, -1, mode);
}

static int open_replacement(struct output_file *file, struct error *error)
{
    struct statx old;
    bool exists = statx(AT_FDCWD, file->path, 0, STATX_BASIC_STATS, &old) == 0;
    if (exists && S_ISDIR(old.stx_mode))
        return fail(error, "cannot write %s: it is a directory", file->path);
    if (exists && old.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return fail(error, "cannot replace %s: it is a mount point; mount its directory instead",
                    file->path);
    if (access(file->path, W_OK) < 0 && errno != ENOENT)
        return cannot_write(file->path, error);

    file->target = follow_links(file->path);
    int fd = create_temporary(file, exists ? 0600 : 0666);
    if (fd < 0)
        return cannot_write(file->path, error);
    if (exists) {
        (void)!fchown(fd, old.stx_uid, old.stx_gid); /* only root may give a file away */
        fchmod(fd, old.stx_mode & ACCESSPERMS);
    }
    if (!(file->stream = fdopen(fd, "w"))) {
        cannot_write(file->path, error);
        close(fd);
        return -1;
    }
    return 0;
}

/* A plain open would wait for a FIFO's reader even past Ctrl-C, which a recording blocks. */
static int open_stream(struct output_file *file, struct error *error)
{
    struct stat status;
    bool is_fifo = stat(file->path, &status) == 0 && S_ISFIFO(status.st_mode);
    int fd, flags = O_WRONLY | O_CLOEXEC | (is_fifo ? O_NONBLOCK : 0);
    while ((fd = open(file->path, flags)) < 0 && errno == ENXIO && is_fifo) {
        if (stop_signal_is_pending())
            return fail(error, "cannot write %s: nothing reads it", file->path);
        usleep(READER_POLL_US);
    }
    if (fd >= 0 && fcntl(fd, F_SETFL, 0) == 0 && (file->stream = fdopen(fd, "w")))
        return 0;
    cannot_write(file->path, error);
    if (fd >= 0)
        close(fd);
    return -1;
}

bool output_file_is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

int output_file_check(const char *path, struct error *error)
{
    if (output_file_is_stream(path))
        return access(path, W_OK) < 0 ? cannot_write(path, error) : 0;
    struct output_file file = {.path = path};
    int result = open_replacement(&file, error);
    output_file_discard(&file);
    return result;
}

int output_file_open(struct output_file *file, const char *path, struct error *error)
{
    *file = (struct output_file){.path = path};
    if (output_file_is_stream(path))
        return open_stream(file, error);
    int result = open_replacement(file, error);
    if (result < 0)
        output_file_discard(file);
    return result;
}

/* No fsync: a full disk already fails the write, or on a network file system the close. */
int output_file_commit(struct output_file *file, struct error *error)
{
    bool failed = fflush(file->stream) != 0 || ferror(file->stream);
    if (!failed && file->target && !file->temporary)
        failed = name_temporary(file, fileno(file->stream), 0) < 0;
    failed |= fclose(file->stream) != 0;
    file->stream = NULL;
    if (!failed && file->temporary)
        failed = rename(file->temporary, file->target) < 0;
    int result = failed ? cannot_write(file->path, error) : 0;
    if (!failed) {
        free(file->temporary);
        file->temporary = NULL;
    }
    output_file_discard(file);
    return result;
}

void output_file_discard(struct output_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    if (file->blocks_signals)
        pthread_sigmask(SIG_SETMASK, &file->earlier_mask, NULL);
    free(file->temporary);
    free(file->target);
    *file = (struct output_file){0};
}
