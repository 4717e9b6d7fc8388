/* Not gzread, which skips whatever follows the gzip data in silence, and cannot tell how much of a
 * pipe it has read. */
#include "import/input.h"

#include "common/macros.h"
#include "import/limits.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { CHUNK_SIZE = 1 << 17, GZIP_WRAPPER = 16 };

static int fail_too_large(const char *what, int64_t limit, struct error *error)
{
    return fail(error, "%s is larger than the limit of %" PRId64 " MiB", what, limit / MIB);
}

static ssize_t read_file(struct input *input, void *to, struct error *error)
{
    size_t got = fread(to, 1, CHUNK_SIZE, input->file);
    input->file_read += got;
    return ferror(input->file) ? fail(error, "%m") : (ssize_t)got;
}

static ssize_t read_gzip(struct input *input, void *to, struct error *error)
{
    z_stream *stream = &input->stream;
    stream->next_out = to;
    stream->avail_out = CHUNK_SIZE;
    while (stream->avail_out) {
        if (!stream->avail_in) {
            ssize_t got = read_file(input, input->packed, error);
            if (got < 0)
                return -1;
            stream->next_in = input->packed;
            stream->avail_in = got;
        }
        if (!stream->avail_in && !stream->total_in)
            break;
        int status = inflate(stream, Z_NO_FLUSH);
        if (status == Z_STREAM_END)
            inflateReset(stream); /* another member may follow */
        else if (status == Z_BUF_ERROR)
            return fail(error, "the file is truncated: its gzip data ends early");
        else if (status != Z_OK)
            return fail(error, "the file's gzip data is corrupt, or something else follows it");
    }
    return CHUNK_SIZE - stream->avail_out;
}

static int check_size(const struct input *input, struct error *error)
{
    if (MAX(input->file_size, input->unpacked_size) > MAX_INPUT_SIZE)
        return fail_too_large("the input", MAX_INPUT_SIZE, error);
    int64_t cost = input->unpacked_size + LINE_COST * input->line;
    if (cost > FREE_EXPANSION + MAX_EXPANSION_RATIO * input->file_read)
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
    ssize_t got = (input->packed ? read_gzip : read_file)(input, input->bytes + input->size, error);
    if (got < 0)
        return -1;
    input->has_ended = got < CHUNK_SIZE;
    input->size += got;
    input->unpacked_size += got;
    input->bytes[input->size] = '\0';
    return check_size(input, error);
}

/* Starts again, with the bytes read so far as the first of the gzip data. */
static int begin_unpacking(struct input *input, struct error *error)
{
    input->stream.next_in = input->packed = xmemdup(input->bytes, input->size, CHUNK_SIZE);
    input->stream.avail_in = input->size;
    input->size = input->unpacked_size = 0;
    if (inflateInit2(&input->stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
        xmalloc_failed(sizeof input->stream);
    return read_more(input, error);
}

int input_open(struct input *input, FILE *file, struct error *error)
{
    struct stat status;
    bool is_regular = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
    *input = (struct input){.file = file, .file_size = is_regular ? status.st_size : 0};
    if (read_more(input, error) < 0)
        return -1;
    bool is_gzipped = strncmp(input->bytes, GZIP_SIGNATURE, strlen(GZIP_SIGNATURE)) == 0;
    if (is_gzipped && begin_unpacking(input, error) < 0)
        return -1;
    size_t mark = byte_order_mark_size(input->bytes);
    input->bytes += mark;
    input->size -= mark;
    return 0;
}

void input_close(struct input *input)
{
    if (input->packed)
        inflateEnd(&input->stream);
    free(input->packed);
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

int input_read_text(struct input *input, char **line, struct error *error)
{
    size_t length = 0;
    int status = input_read_line(input, line, &length, error);
    if (status <= 0)
        return status;
    if (memchr(*line, '\0', length))
        return fail(error, "the line holds a NUL, so the file is damaged");
    (*line)[length] = '\0';
    const char *carriage = strchr(*line, '\r');
    if (carriage && carriage[strspn(carriage, "\r \t")])
        return fail(error, BARE_RETURN_MESSAGE);
    return 1;
}
