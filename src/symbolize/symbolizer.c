#include "symbolize/binary.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { MAX_ROOTS = 32 };

struct symbolizer *symbolizer_new(struct profile *profile)
{
    struct symbolizer *symbolizer = xmalloc(sizeof *symbolizer);
    *symbolizer = (struct symbolizer){.profile = profile, .debuginfod.profile = profile};
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    vector_each (binary, &symbolizer->binaries)
        binary_free(*binary);
    vector_each (root, &symbolizer->roots)
        close(root->fd);
    vector_free(&symbolizer->binaries);
    vector_free(&symbolizer->roots);
    debuginfod_close(&symbolizer->debuginfod);
    free(symbolizer);
}

void symbolizer_hurry(struct symbolizer *symbolizer)
{
    symbolizer->is_hurried = true;
}

/* The mount's ID tells apart namespaces that start from the same folder. */
static bool identify_root(int fd, const char *path, struct root *root)
{
    struct statx status;
    if (statx(fd, path, AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) < 0)
        return false;
    *root = (struct root){-1,
                          {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
                           status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id : 0}};
    return true;
}

/* Returns a lasting descriptor for another root than ours, or -1. */
static int keep_root(struct symbolizer *symbolizer, int fd)
{
    struct root root, own;
    if (fd < 0 || !identify_root(fd, "", &root) || !identify_root(AT_FDCWD, "/", &own) ||
        memcmp(root.identity, own.identity, sizeof root.identity) == 0)
        return -1;
    vector_each (known, &symbolizer->roots)
        if (memcmp(root.identity, known->identity, sizeof root.identity) == 0)
            return known->fd;
    if (symbolizer->roots.count < MAX_ROOTS && (root.fd = fcntl(fd, F_DUPFD_CLOEXEC, 3)) >= 0)
        vector_push(&symbolizer->roots, root);
    return root.fd;
}

static char *path_before_deletion(const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path), mark_length = sizeof mark - 1;
    bool is_marked = length > mark_length && strcmp(path + length - mark_length, mark) == 0;
    return xstrndup(path, is_marked ? length - mark_length : length);
}

struct binary *symbolizer_add_binary(struct symbolizer *symbolizer,
                                     const struct binary_source *source)
{
    struct profile *profile = symbolizer->profile;
    struct binary *binary = xcalloc(1, sizeof *binary);
    binary->symbolizer = symbolizer;
    binary->path = path_before_deletion(source->path);
    binary->is_vdso = strcmp(source->path, "[vdso]") == 0;
    binary->module =
        profile_add_module(profile, (struct module){profile_add_string(profile, binary->path),
                                                    profile_add_string(profile, source->build_id)});
    struct stat status = {0};
    if (!binary->is_vdso && fstat(source->fd, &status) == 0)
        elf_file_map(&binary->file, source->fd);
    binary->inode = status.st_ino;
    binary->search = (struct debug_search){keep_root(symbolizer, source->root_fd), status.st_uid,
                                           &symbolizer->debuginfod};
    binary_init_frames(binary);
    rule_cache_init(&binary->rules);
    vector_push(&symbolizer->binaries, binary);
    return binary;
}
