#include "import/input.h"

#include "common/macros.h"
#include "import/limits.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1 << 17 };

static int fail_too_large(const char *what, int64_t limit, struct error *error)
{
    return fail(error, "%s is larger than the limit of %" PRId64 " MiB", what, limit / MIB);
}

static int check_read(struct input *input, struct error *error)
{
    int status;
    gzerror(input->file, &status);
    if (status == Z_ERRNO)
        return fail(error, "%m");
    if (status == Z_BUF_ERROR)
        return fail(error, "the file is truncated: its gzip data ends early");
    if (status != Z_OK)
        return fail(error, "the file's gzip data is corrupt");
    if (MAX(input->file_size, input->unpacked_size) > MAX_INPUT_SIZE)
        return fail_too_large("the input", MAX_INPUT_SIZE, error);
    return 0;
}

/* zlib does not tell how much of a pipe it has used, so there the absolute limit alone applies. */
static int check_expansion(const struct input *input, struct error *error)
{
    if (input->file_size &&
        input->unpacked_size > FREE_EXPANSION + MAX_EXPANSION_RATIO * input->file_size)
        return fail(error,
                    "the file unpacks to more than the limit of %" PRId64
                    " MiB plus %d times its size; if that is right, unpack it first",
                    FREE_EXPANSION / MIB, MAX_EXPANSION_RATIO);
    return 0;
}

static int read_more(struct input *input, struct error *error)
{
    if (input->size && input->bytes != input->buffer.items)
        memmove(input->buffer.items, input->bytes, input->size);
    input->bytes = vector_reserve(&input->buffer, input->size + CHUNK_SIZE + 1);
    int got = gzread(input->file, input->bytes + input->size, CHUNK_SIZE);
    input->has_ended = got < CHUNK_SIZE;
    input->size += MAX(got, 0);
    input->unpacked_size += MAX(got, 0);
    input->bytes[input->size] = '\0';
    return check_read(input, error) < 0 ? -1 : check_expansion(input, error);
}

int input_open(struct input *input, int fd, struct error *error)
{
    struct stat status;
    *input = (struct input){
        .file_size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0,
        .file = gzdopen(fd, "rb"),
    };
    if (!input->file) {
        fail(error, "%m");
        close(fd);
        return -1;
    }
    gzbuffer(input->file, CHUNK_SIZE / 2); /* zlib skips its own buffer for twice this size */
    return read_more(input, error);
}

void input_close(struct input *input)
{
    gzclose(input->file);
    vector_free(&input->buffer);
}

int input_read_all(struct input *input, int64_t limit, struct error *error)
{
    while (MAX(input->file_size, input->unpacked_size) <= limit) {
        if (input->has_ended)
            return 0;
        if (read_more(input, error) < 0)
            return -1;
    }
    return fail_too_large("the input", limit, error);
}

int input_read_line(struct input *input, char **line, size_t *length, struct error *error)
{
    char *newline;
    input->line++;
    for (size_t seen = 0;
         !(newline = memchr(input->bytes + seen, '\n', input->size - seen)) && !input->has_ended;) {
        if ((seen = input->size) > MAX_LINE_SIZE)
            return fail_too_large("the line", MAX_LINE_SIZE, error);
        if (read_more(input, error) < 0) {
            input->line = 0;
            return -1;
        }
    }
    if (!input->size) {
        input->line = 0;
        return 0;
    }
    *line = input->bytes;
    *length = newline ? (size_t)(newline - input->bytes) : input->size;
    input->bytes += *length + (newline != NULL);
    input->size -= *length + (newline != NULL);
    return 1;
}
