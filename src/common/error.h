/* The error convention: a function that can fail returns -1 and explains why in a struct error.
 * Only the outermost layer prints. */
#ifndef WICK_COMMON_ERROR_H
#define WICK_COMMON_ERROR_H

struct error {
    char message[1024];
};

/* Sets the message and returns -1. As in printf, %m is the text of errno. */
int fail(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
