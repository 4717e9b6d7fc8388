/* Tells from a .NET program's files whether it could ever make a collectible assembly.
 *
 * The runtime frees such an assembly before it forgets that assembly's code, and no lock keeps a
 * listing from reading the code in between. A listing cannot be cancelled, so it is not enough that
 * the process has no such assembly yet. */
#ifndef WICK_SYMBOLIZE_DOTNET_LOADERS_H
#define WICK_SYMBOLIZE_DOTNET_LOADERS_H

#include <stdbool.h>
#include <sys/types.h>

struct loader_search {
    bool has_seen_program; /* false until the process has mapped an assembly of its own */
    /* The path of a file that names a way to make such an assembly or to load code from elsewhere,
     * or that cannot be read; or NULL. The caller frees it. */
    char *loader;
};

/* root_fd is the process's "/", or -1. */
struct loader_search dotnet_seek_loader(pid_t pid, int root_fd);

#endif
