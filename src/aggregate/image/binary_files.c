#include "aggregate/image/binary_files.h"

#include "wire/session_key.h"

#include <unistd.h>

void binary_files_add(struct binary_files *files, const struct module_record *record, int fd)
{
    struct binary_file file = {
        .path = xstrdup(record->header.flags & MODULE_VDSO ? "[vdso]" : record->path), .fd = fd};
    format_hex(file.build_id, record->build_id, record->build_id_size);
    vector_push(&files->list, file);
}

static void close_file(struct binary_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

struct binary *binary_files_get(struct binary_files *files, size_t number,
                                struct symbolizer *symbolizer, int root_fd)
{
    struct binary_file *file = &files->list.items[number];
    if (!file->binary)
        file->binary = symbolizer_add_binary(
            symbolizer, &(struct binary_source){file->path, file->build_id, file->fd, root_fd});
    if (!files->keeps_open)
        close_file(file);
    return file->binary;
}

void binary_files_free(struct binary_files *files)
{
    vector_each (file, &files->list) {
        close_file(file);
        free(file->path);
    }
    vector_free(&files->list);
}
