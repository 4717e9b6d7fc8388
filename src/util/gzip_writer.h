/* Compresses into a stdio stream, whose owner checks it for errors. */
#ifndef WICK_UTIL_GZIP_WRITER_H
#define WICK_UTIL_GZIP_WRITER_H

#include <stdio.h>

/* Closing the result ends the gzip data and leaves out open. */
FILE *gzip_writer_open(FILE *out);

#endif
