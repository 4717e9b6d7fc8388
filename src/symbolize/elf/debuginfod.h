/* Asks the servers in DEBUGINFOD_URLS for debug files. Without that variable it does nothing. */
#ifndef WICK_SYMBOLIZE_DEBUGINFOD_H
#define WICK_SYMBOLIZE_DEBUGINFOD_H

#include "profile/profile.h"
#include "symbolize/elf/elf_file.h"

struct debuginfod {
    struct profile *profile; /* for notes */
    struct debuginfod_client *client;
    bool is_off;
};

/* Returns a descriptor of the file in the client's cache, or -1. */
int debuginfod_fetch(struct debuginfod *debuginfod, const char *build_id);
void debuginfod_close(struct debuginfod *debuginfod);

#endif
