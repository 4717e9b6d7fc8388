#include "top/held_output.h"

#include "util/memory.h"
#include "util/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SHOWN_BYTES = 8192 };

int held_output_begin(struct held_output *held, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    char *path = xasprintf("%s/wick-top-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkostemp(path, O_APPEND | O_CLOEXEC);
    if (fd < 0) {
        fail(error, "cannot create %s: %m", path);
        free(path);
        return -1;
    }
    *held = (struct held_output){path, fd, fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)};
    int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (isatty(stream))
            dup2(stream == STDIN_FILENO ? null_fd : fd, stream);
    close(null_fd);
    return 0;
}

static void print_lines(char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (!text[i] || text[i] == '\t')
            text[i] = ' ';
    text[size] = '\0';
    for (char *line; text && *text && (line = strsep(&text, "\n"));) {
        char *printable = text_printable(line);
        fprintf(stderr, "%s\n", printable);
        free(printable);
    }
}

void held_output_end(struct held_output *held)
{
    if (!held->path)
        return;
    dup2(held->stderr_fd, STDERR_FILENO);
    close(held->stderr_fd);
    struct stat file = {0};
    fstat(held->fd, &file);
    bool is_long = file.st_size > SHOWN_BYTES;
    char text[SHOWN_BYTES + 1];
    ssize_t size = pread(held->fd, text, SHOWN_BYTES, is_long ? file.st_size - SHOWN_BYTES : 0);
    if (size > 0)
        print_lines(text, size);
    if (is_long)
        text_report("all of the command's output is in ", held->path);
    else
        unlink(held->path);
    close(held->fd);
    free(held->path);
    held->path = NULL;
}
