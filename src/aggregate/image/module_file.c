#include "aggregate/image/module_file.h"

#include "wire/session_key.h"

#include <unistd.h>

void module_file_describe(struct module_file *file, const struct module_record *record)
{
    if (file->path)
        return;
    file->path = xstrdup(record->header.flags & MODULE_VDSO ? "[vdso]" : record->path);
    format_hex(file->build_id, record->build_id, record->build_id_size);
}

static void close_file(struct module_file *file)
{
    int fd = atomic_exchange(&file->fd, -1);
    if (fd >= 0)
        close(fd);
}

static bool has_binary(const struct module_file *file, const struct symbolizer *symbolizer)
{
    return file->binary && file->symbolizer_number == symbolizer_number(symbolizer);
}

struct binary *module_file_binary(struct module_file *file, struct symbolizer *symbolizer,
                                  const struct jit_source *process)
{
    if (has_binary(file, symbolizer))
        return file->binary;
    struct binary_source source = {file->path,       file->build_id, file->fd,
                                   process->root_fd, process->user,  file->inode};
    file->binary = symbolizer_add_binary(symbolizer, &source);
    file->symbolizer_number = symbolizer_number(symbolizer);
    if (file->may_be_closed)
        close_file(file);
    return file->binary;
}

void module_file_free(struct module_file *file, struct symbolizer *symbolizer)
{
    if (has_binary(file, symbolizer))
        binary_release(file->binary);
    close_file(file);
    free(file->path);
    free(file);
}
