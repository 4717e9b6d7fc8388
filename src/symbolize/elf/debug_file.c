#include "symbolize/elf/debug_file.h"

#include "util/safe_open.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <lzma.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_CHECKSUMMED_BYTES (UINT64_C(8) << 30)
enum { MAX_MINI_BYTES = 256 << 20 };

struct wanted {
    const struct debug_search *search;
    struct build_id build_id;
    uint32_t crc; /* decides if there is no build ID */
    struct elf_file *found;
    char path[PATH_MAX]; /* the last one tried */
};

static int open_in_root(const struct debug_search *search, int root_fd, const char *path)
{
    struct stat status;
    int fd = path[0] == '/' ? open_regular_file(root_fd, path, 0, &status) : -1;
    if (fd >= 0)
        search->context->activity->bytes += status.st_size;
    return fd;
}

int debug_search_open(const struct debug_search *search, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *path = xvasprintf(format, arguments);
    va_end(arguments);
    int fd = search->root_fd >= 0 ? open_in_root(search, search->root_fd, path) : -1;
    if (fd < 0)
        fd = open_in_root(search, -1, path);
    free(path);
    return fd;
}

static bool is_wanted(const struct wanted *wanted, const struct elf_file *file)
{
    if (strcmp(elf_file_build_id(file).hex, wanted->build_id.hex) != 0)
        return false;
    /* A debuglink may lead back to the stripped binary itself. */
    if (!elf_file_section(file, ".symtab") && !elf_file_section(file, ".debug_info") &&
        !elf_file_section(file, ".zdebug_info") && !elf_file_section(file, ".debug_str"))
        return false;
    return wanted->build_id.hex[0] || (file->size <= MAX_CHECKSUMMED_BYTES &&
                                       crc32_z(0, file->bytes, file->size) == wanted->crc);
}

/* Closes the descriptor. */
static bool try_descriptor(struct wanted *wanted, int fd)
{
    if (fd < 0)
        return false;
    bool is_mapped = elf_file_map(wanted->found, fd);
    close(fd);
    if (is_mapped && elf_file_parse(wanted->found) && is_wanted(wanted, wanted->found))
        return true;
    elf_file_close(wanted->found);
    return false;
}

static bool try_in_root(struct wanted *wanted, int root_fd)
{
    return try_descriptor(wanted, open_in_root(wanted->search, root_fd, wanted->path));
}

__attribute__((format(printf, 2, 3))) static bool try_path(struct wanted *wanted,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = vsnprintf(wanted->path, sizeof wanted->path, format, arguments);
    va_end(arguments);
    if (length >= sizeof wanted->path)
        return false;
    int root_fd = wanted->search->root_fd;
    return (root_fd >= 0 && try_in_root(wanted, root_fd)) || try_in_root(wanted, -1);
}

static bool try_build_id(struct wanted *wanted)
{
    const char *hex = wanted->build_id.hex;
    return hex[0] && try_path(wanted, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2);
}

static bool try_debuginfod(struct wanted *wanted)
{
    const char *hex = wanted->build_id.hex;
    wanted->path[0] = '\0';
    const struct reading_context *context = wanted->search->context;
    if (!hex[0] || !try_descriptor(wanted, context->download(hex)))
        return false;
    context->activity->bytes += wanted->found->size;
    return true;
}

static int folder_length(const char *path)
{
    return basename(path) - path;
}

static bool try_debuglink(struct wanted *wanted, const struct elf_file *binary, const char *path)
{
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &wanted->crc);
    if (!link || strchr(link, '/'))
        return false;
    int folder = folder_length(path);
    return try_path(wanted, "%.*s%s", folder, path, link) ||
           try_path(wanted, "%.*s.debug/%s", folder, path, link) ||
           try_path(wanted, DEBUG_FOLDER "%.*s%s", folder, path, link);
}

char *debug_file_find(const struct debug_search *search, const struct elf_file *binary,
                      const char *binary_path, struct elf_file *found)
{
    struct wanted wanted = {search, elf_file_build_id(binary), .found = found};
    if (try_build_id(&wanted) || try_debuglink(&wanted, binary, binary_path) ||
        try_debuginfod(&wanted))
        return xstrdup(wanted.path);
    return NULL;
}

bool debug_file_find_shared(const struct debug_search *search, const struct elf_file *debug,
                            const char *debug_path, struct elf_file *found)
{
    /* The section holds a path, a NUL and a build ID. */
    Elf_Data *data = elf_rawdata(elf_file_section(debug, ".gnu_debugaltlink"), NULL);
    const char *link = data ? data->d_buf : NULL;
    size_t length = link ? strnlen(link, data->d_size) + 1 : 0;
    if (!link || length >= data->d_size)
        return false;
    struct wanted wanted = {search, build_id_from_bytes(link + length, data->d_size - length),
                            .found = found};
    int folder = link[0] == '/' ? 0 : folder_length(debug_path);
    return try_build_id(&wanted) || try_path(&wanted, "%.*s%s", folder, debug_path, link) ||
           try_debuginfod(&wanted);
}

bool debug_file_unpack_mini(const struct elf_file *binary, struct elf_file *found)
{
    Elf_Data *packed = elf_rawdata(elf_file_section(binary, ".gnu_debugdata"), NULL);
    /* Pages past what is unpacked are never touched, and so cost nothing. */
    if (!packed || !packed->d_buf || !elf_file_allocate(found, MAX_MINI_BYTES))
        return false;
    uint64_t memory_limit = MAX_MINI_BYTES;
    size_t read = 0, written = 0;
    if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &read, packed->d_size,
                                  found->bytes, &written, found->size) == LZMA_OK) {
        elf_file_shrink(found, written);
        struct build_id id =
            elf_file_parse(found) ? elf_file_build_id(found) : (struct build_id){""};
        if (found->elf && (!id.hex[0] || strcmp(id.hex, elf_file_build_id(binary).hex) == 0))
            return true;
    }
    elf_file_close(found);
    return false;
}
