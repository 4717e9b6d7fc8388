#include "util/gzip_writer.h"

#include "common/macros.h"
#include "util/memory.h"

#define ZLIB_CONST
#include <zlib.h>

enum { LEVEL = 4, GZIP_WRAPPER = 16, MEMORY_LEVEL = 8, CHUNK_SIZE = 1 << 14 };

struct gzip_writer {
    z_stream stream;
    FILE *out;
};

static void drain(struct gzip_writer *writer, int flush)
{
    do {
        unsigned char chunk[CHUNK_SIZE];
        writer->stream.next_out = chunk;
        writer->stream.avail_out = sizeof chunk;
        deflate(&writer->stream, flush);
        fwrite(chunk, 1, sizeof chunk - writer->stream.avail_out, writer->out);
        writer->stream.next_out = NULL;
    } while (writer->stream.avail_out == 0);
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t size)
{
    struct gzip_writer *writer = cookie;
    for (size_t done = 0; done < size; done += CHUNK_SIZE) {
        writer->stream.next_in = (const unsigned char *)bytes + done;
        writer->stream.avail_in = MIN(size - done, CHUNK_SIZE);
        drain(writer, Z_NO_FLUSH);
    }
    return size;
}

static int finish(void *cookie)
{
    struct gzip_writer *writer = cookie;
    drain(writer, Z_FINISH);
    deflateEnd(&writer->stream);
    free(writer);
    return 0;
}

FILE *gzip_writer_open(FILE *out)
{
    struct gzip_writer *writer = XCNEW(struct gzip_writer);
    writer->out = out;
    FILE *stream =
        fopencookie(writer, "w", (cookie_io_functions_t){.write = write_bytes, .close = finish});
    if (!stream || deflateInit2(&writer->stream, LEVEL, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
                                MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        xmalloc_failed(sizeof *writer);
    return stream;
}
