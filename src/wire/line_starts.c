#include "wire/line_starts.h"

#include "common/macros.h"

#include <fcntl.h>
#include <sys/syscall.h>

bool visit_line_starts(const char *path, system_caller *call, line_visitor *visit, void *data)
{
    long size, fd = call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0);
    if (fd < 0)
        return false;
    char chunk[512] = "", line[LINE_START_BYTES];
    size_t length = 0;
    while ((size = call(SYS_read, fd, (long)chunk, sizeof chunk, 0, 0, 0)) > 0) {
        for (const char *next = chunk; next < chunk + size; next++) {
            bool is_end = *next == '\n';
            line[length] = (char)(is_end ? '\0' : *next);
            length = is_end ? 0 : MIN(length + 1, sizeof line - 1);
            if (is_end)
                visit(line, data);
        }
    }
    call(SYS_close, fd, 0, 0, 0, 0, 0);
    return size == 0;
}
