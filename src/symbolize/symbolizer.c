#include "symbolize/binary.h"

#include <fcntl.h>
#include <unistd.h>

enum { MAX_ROOTS = 256 };

struct symbolizer *symbolizer_new(struct profile *profile)
{
    struct symbolizer *symbolizer = xmalloc(sizeof *symbolizer);
    static uint32_t count;
    *symbolizer =
        (struct symbolizer){.profile = profile, .number = ++count, .debuginfod.profile = profile};
    return symbolizer;
}

uint32_t symbolizer_number(const struct symbolizer *symbolizer)
{
    return symbolizer->number;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    vector_each (binary, &symbolizer->binaries)
        binary_free(*binary);
    vector_free(&symbolizer->binaries);
    debuginfod_close(&symbolizer->debuginfod);
    free(symbolizer);
}

void symbolizer_hurry(struct symbolizer *symbolizer)
{
    symbolizer->is_hurried = true;
}

static int keep_root(struct symbolizer *symbolizer, int fd)
{
    int kept = fd >= 0 && symbolizer->root_count < MAX_ROOTS ? fcntl(fd, F_DUPFD_CLOEXEC, 3) : -1;
    symbolizer->root_count += kept >= 0;
    return kept;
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
    if (source->fd >= 0)
        elf_file_map(&binary->file, source->fd);
    binary->users = 1;
    binary->inode = source->inode;
    binary->search = (struct debug_search){keep_root(symbolizer, source->root_fd), source->user,
                                           &symbolizer->debuginfod};
    binary_init_frames(binary);
    rule_cache_init(&binary->rules);
    vector_push(&symbolizer->binaries, binary);
    return binary;
}

void binary_release(struct binary *binary)
{
    struct symbolizer *symbolizer = binary->symbolizer;
    if (--binary->users)
        return;
    size_t kept = 0;
    vector_each (other, &symbolizer->binaries)
        if (*other != binary)
            symbolizer->binaries.items[kept++] = *other;
    symbolizer->binaries.count = kept;
    symbolizer->root_count -= binary->search.root_fd >= 0;
    binary_free(binary);
}

struct binary *symbolizer_open_binary(struct symbolizer *symbolizer, const char *path,
                                      const char *build_id)
{
    struct stat status = {0};
    int fd = path[0] == '/' ? open_regular_file(-1, path, 0, &status) : -1;
    struct binary *binary = symbolizer_add_binary(
        symbolizer,
        &(struct binary_source){
            path, build_id, fd, -1, {.uid = geteuid(), .gid = getegid()}, status.st_ino});
    if (fd >= 0)
        close(fd);
    return binary;
}
