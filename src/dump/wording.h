/* How a dump names threads and processes. All that these print is made printable. */
#ifndef WICK_DUMP_WORDING_H
#define WICK_DUMP_WORDING_H

#include "dump/dump.h"

/* Prints text that came from a program. */
void put_printable(FILE *out, const char *text);

/* python3 (4242) */
void put_process(FILE *out, const struct dump *dump, pid_t pid);

/* 4243 "worker", without a name that is only the program's */
void put_thread(FILE *out, const struct dump *dump, const struct dumped_thread *thread);

/* parse (lexer.c:42), or with its library if it has no line */
void put_frame(FILE *out, const struct profile *profile, frame_id frame);

/* A line for each frame, innermost first. */
void put_stack(FILE *out, const struct profile *profile, stack_id stack);

#endif
