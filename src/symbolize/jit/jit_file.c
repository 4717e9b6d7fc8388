#include "symbolize/jit/jit_file.h"

#include "util/clock.h"
#include "util/safe_open.h"

#include <fcntl.h>
#include <unistd.h>

#define MAX_FILE_BYTES (UINT64_C(16) << 30)
#define FILE_CLOCK_LAG_NS (20 * NS_PER_MS) /* files are stamped with the last tick's time */

void jit_file_init(struct jit_file *file, char *path, jit_parser *parse, int64_t start_unix_ns)
{
    *file = (struct jit_file){.path = path, .parse = parse, .start_unix_ns = start_unix_ns};
    code_map_init(&file->map);
}

void jit_file_free(struct jit_file *file)
{
    code_map_free(&file->map);
    free(file->path);
}

static void read_records(struct jit_file *file, int fd, const struct stat *status)
{
    struct jit_reader *reader = &file->reader;
    if (status->st_ino != file->inode) {
        *reader = (struct jit_reader){0};
        vector_each (piece, &file->map.pieces)
            piece->code_offset = 0;
    }
    file->inode = status->st_ino;
    file->was_read = true;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    char chunk[JIT_CHUNK_BYTES];
    uint64_t end = MIN((uint64_t)status->st_size, MAX_FILE_BYTES);
    while (reader->offset < end && !reader->is_invalid && !file->map.is_full) {
        uint64_t offset = reader->offset;
        ssize_t size = pread(fd, chunk, sizeof chunk, offset);
        if (size > 0)
            file->parse(reader, chunk, size, &file->map);
        if (reader->offset == offset)
            break;
    }
    reader->unread_since_ns = now_ns;
}

void jit_file_read_more(struct jit_file *file, int root_fd, uid_t owner, struct activity *activity)
{
    struct stat status = {0};
    int fd = file->path ? open_regular_file(root_fd, file->path, O_NOFOLLOW, &status) : -1;
    /* Another user's file may be one that we can see but not open. */
    if (S_ISREG(status.st_mode))
        file->has_wrong_owner = status.st_uid != owner;
    if (fd < 0)
        return;
    activity->bytes += status.st_size;
    /* The file's owner can set a time that would overflow an integer. */
    double written_ns = (double)status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
    if (!file->has_wrong_owner && written_ns >= file->start_unix_ns - FILE_CLOCK_LAG_NS)
        read_records(file, fd, &status);
    close(fd);
}

void jit_file_read_open(struct jit_file *file, int fd, struct activity *activity)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    activity->bytes += status.st_size;
    read_records(file, fd, &status);
}
