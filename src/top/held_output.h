/* While the screen is up, what wick and its command would print on the terminal goes through a pipe
 * to the holder, a process that keeps the newest part in memory. The holder lives as long as
 * anything can write to that pipe, so a writer is neither blocked by a stopped wick nor gets
 * SIGPIPE after wick's end. */
#ifndef WICK_TOP_HELD_OUTPUT_H
#define WICK_TOP_HELD_OUTPUT_H

#include "common/error.h"

#include <stdbool.h>

struct held_output {
    bool is_open;
    int pipe_fd, control_fd;
    int stderr_fd; /* the real one */
    int watch_fd;  /* hangs up once nothing can write to the pipe; not to be read */
};

/* Starts the holder, for the terminal that stdout is. It forks, so call it before starting any
 * thread. If wick dies, the holder prints once the processes forked after this call have ended or
 * have called exec. */
int held_output_open(struct held_output *held, struct error *error);

/* Replaces stdout and stderr, where they are a terminal. */
void held_output_begin(const struct held_output *held);

/* Restores stderr, and prints the text on the terminal, made printable. If it is long, only its end
 * is printed, and a file gets what was kept. Later output passes to the terminal as it is. Does
 * nothing unless output is being held. */
void held_output_end(struct held_output *held);

#endif
