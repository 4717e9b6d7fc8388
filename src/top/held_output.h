/* While the screen is up, what wick and its command would print on the terminal goes to a file.
 * A pipe would block the command, and kill a daemon that outlives wick. */
#ifndef WICK_TOP_HELD_OUTPUT_H
#define WICK_TOP_HELD_OUTPUT_H

#include "common/error.h"

struct held_output {
    char *path;
    int fd;
    int stderr_fd; /* the real one */
};

/* Replaces each standard stream that is a terminal; stdin becomes /dev/null. */
int held_output_begin(struct held_output *held, struct error *error);

/* Restores stderr, and prints the text there, made printable. If it is long, only its end is
 * printed, and the file is kept. Does nothing unless output is being held. */
void held_output_end(struct held_output *held);

#endif
