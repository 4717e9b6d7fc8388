/* Tells from its file that a program cannot load the library. A loader for another CPU or word size
 * would complain of that on stderr. */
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

/* Likewise. It may err for a file whose program headers were rewritten after linking. */
bool program_is_static(const struct program *program, const char *search_path, system_caller *call);

#endif
