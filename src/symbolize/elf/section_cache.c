/* An entry is the plain bytes, then the slack, which starts with their CRC-32. Its name stands for
 * the packed bytes. It gets that name only once it is whole, and is never written again. */
#include "symbolize/elf/section_cache.h"

#include "common/macros.h"
#include "util/memory.h"
#include "util/vector.h"

#include <dirent.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MIN_ENTRY_BYTES = 128 << 10, MAX_ENTRY_BYTES = 64 << 20, MAX_CACHE_BYTES = 256 << 20 };
#define LEAST_FREE_BYTES (UINT64_C(1) << 30)

/* Only if it is this user's and nobody else may write it: under sudo, HOME may be another's. */
static int open_own_folder(int parent_fd, const char *path)
{
    struct stat status;
    int fd = openat(parent_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 ||
        (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & S_IWOTH)))
        return fd;
    close(fd);
    return -1;
}

/* Closes the parent. */
static int descend(int parent_fd, const char *name, bool creates)
{
    if (parent_fd < 0)
        return -1;
    if (creates)
        mkdirat(parent_fd, name, S_IRWXU);
    int fd = open_own_folder(parent_fd, name);
    close(parent_fd);
    return fd;
}

static int open_cache(const struct packed_section *section, bool creates, char name[NAME_MAX + 1])
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (section->plain_size < MIN_ENTRY_BYTES || section->plain_size > MAX_ENTRY_BYTES)
        return -1;
    snprintf(name, NAME_MAX + 1, "%s-%08x-%zu", section->build_id,
             libdeflate_crc32(0, section->bytes, section->size), section->plain_size);
    int fd = base && base[0] == '/'   ? open_own_folder(AT_FDCWD, base)
             : home && home[0] == '/' ? descend(open_own_folder(AT_FDCWD, home), ".cache", creates)
                                      : -1;
    return descend(fd, "wick", creates);
}

uint8_t *section_cache_find(const struct packed_section *section)
{
    char name[NAME_MAX + 1];
    int folder_fd = open_cache(section, false, name);
    if (folder_fd < 0)
        return NULL;
    size_t size = section->plain_size + SECTION_SLACK_BYTES;
    struct stat status;
    int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    uint8_t *plain = MAP_FAILED;
    if (fd >= 0) {
        if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && (size_t)status.st_size == size)
            plain = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
        futimens(fd, NULL); /* which tells the entries in use from the rest */
        close(fd);
    }
    if (plain != MAP_FAILED) {
        uint32_t sum = libdeflate_crc32(0, plain, section->plain_size);
        if (memcmp(plain + section->plain_size, &sum, sizeof sum) == 0) {
            memset(plain + section->plain_size, 0, sizeof sum);
        } else {
            munmap(plain, size);
            plain = MAP_FAILED;
        }
    }
    if (fd >= 0 && plain == MAP_FAILED)
        unlinkat(folder_fd, name, 0);
    close(folder_fd);
    return plain == MAP_FAILED ? NULL : plain;
}

struct entry {
    time_t used_at;
    off_t size;
    char name[NAME_MAX + 1];
};

static int compare_latest_first(const void *a, const void *b)
{
    time_t first = ((const struct entry *)a)->used_at, second = ((const struct entry *)b)->used_at;
    return (first < second) - (first > second);
}

static void make_room(DIR *folder, off_t needed)
{
    VECTOR(struct entry) entries = {0};
    struct stat status;
    for (struct dirent *file; (file = readdir(folder));) {
        if (fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode))
            continue;
        struct entry entry = {status.st_mtime, status.st_size, ""};
        snprintf(entry.name, sizeof entry.name, "%s", file->d_name);
        vector_push(&entries, entry);
    }
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, compare_latest_first);
    vector_each (entry, &entries)
        if ((needed += entry->size) > MAX_CACHE_BYTES)
            unlinkat(dirfd(folder), entry->name, 0);
    vector_free(&entries);
}

/* The profiled program may need the disk, and a write past RLIMIT_FSIZE raises a signal. */
static bool may_write(int folder_fd, size_t size)
{
    struct rlimit limit;
    struct statvfs disk;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur &&
           fstatvfs(folder_fd, &disk) == 0 && disk.f_bavail * disk.f_frsize >= LEAST_FREE_BYTES;
}

void section_cache_add(const struct packed_section *section, const uint8_t *plain)
{
    char name[NAME_MAX + 1], own_path[32];
    size_t size = section->plain_size + SECTION_SLACK_BYTES;
    int folder_fd = open_cache(section, true, name);
    DIR *folder = folder_fd < 0 ? NULL : fdopendir(folder_fd);
    if (!folder)
        return;
    int fd = may_write(folder_fd, size)
                 ? openat(folder_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR)
                 : -1;
    if (fd >= 0) {
        make_room(folder, (off_t)size);
        uint32_t slack[SECTION_SLACK_BYTES / sizeof(uint32_t)] = {
            libdeflate_crc32(0, plain, section->plain_size)};
        struct iovec parts[] = {{(void *)plain, section->plain_size}, {slack, sizeof slack}};
        snprintf(own_path, sizeof own_path, "/proc/self/fd/%d", fd);
        if (writev(fd, parts, COUNT_OF(parts)) == (ssize_t)size)
            (void)!linkat(AT_FDCWD, own_path, folder_fd, name, AT_SYMLINK_FOLLOW);
        close(fd);
    }
    closedir(folder);
}
