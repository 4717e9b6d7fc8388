/* A window on the bytes of a file, unpacked if it is gzipped, after any byte-order mark. */
#ifndef WICK_IMPORT_INPUT_H
#define WICK_IMPORT_INPUT_H

#include "common/error.h"
#include "util/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <zlib.h>

#define GZIP_SIGNATURE "\x1f\x8b"

struct input {
    char *bytes; /* read but not consumed, and followed by a NUL */
    size_t size;
    bool has_ended; /* nothing follows these bytes */
    uint64_t line;  /* the number of the line being read, or 0 */

    FILE *file;
    int64_t file_size; /* 0 if unknown */
    int64_t file_read, unpacked_size;
    unsigned char *packed; /* NULL unless the file is gzipped */
    z_stream stream;
    VECTOR(char) buffer;
};

/* Reads the first bytes. Call input_close even after a failure; it leaves the file open. */
int input_open(struct input *input, FILE *file, struct error *error);
void input_close(struct input *input);

/* Extends the window to the end of the file. */
int input_read_all(struct input *input, int64_t limit, struct error *error);

/* Consumes a line, without its newline. It may be changed, and lasts until the next call.
 * Returns 1, or 0 at the end of the file. */
int input_read_line(struct input *input, char **line, size_t *length, struct error *error);

/* As input_read_line, for a format whose lines hold no NUL. The line is a C string. */
int input_read_text(struct input *input, char **line, struct error *error);

static inline size_t byte_order_mark_size(const char *text)
{
    return text[0] == '\xef' && text[1] == '\xbb' && text[2] == '\xbf' ? 3 : 0;
}

#define BARE_RETURN_MESSAGE "lines end in a carriage return alone; convert them to LF or CRLF"

#endif
