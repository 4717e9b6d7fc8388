/* A loader for another CPU or word size complains on stderr of a library that it cannot load. */
#ifndef WICK_WIRE_FOREIGN_PROGRAM_H
#define WICK_WIRE_FOREIGN_PROGRAM_H

#include <stdbool.h>

struct program {
    int directory; /* as for execveat; with an empty path, the file itself */
    const char *path;
    bool is_searched; /* in PATH, if it has no slash */
};

typedef long system_caller(long number, long a, long b, long c, long d, long e, long f);

/* Follows #! lines. Allocates nothing, and makes its system calls through the caller's function. */
bool program_is_foreign(const struct program *program, const char *search_path,
                        system_caller *call);

#endif
