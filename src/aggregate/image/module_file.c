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

struct symbol_file *module_file_view(struct module_file *file, struct symbolizer *symbolizer,
                                     const struct rights *rights, int root_fd)
{
    vector_each (view, &file->views)
        if (symbol_file_has_rights(*view, rights))
            return *view;
    struct file_source source = {file->path, file->build_id, file->fd,
                                 root_fd,    file->inode,    rights};
    struct symbol_file *view = file->views.count
                                   ? symbol_file_for_rights(file->views.items[0], rights, root_fd)
                                   : symbolizer_add_file(symbolizer, &source);
    vector_push(&file->views, view);
    if (file->may_be_closed) {
        symbol_file_return_fd(view);
        close_file(file);
    }
    return view;
}

void module_file_free(struct module_file *file)
{
    vector_each (view, &file->views)
        symbol_file_release(*view);
    vector_free(&file->views);
    close_file(file);
    free(file->path);
    free(file);
}
