/* Asks the servers in DEBUGINFOD_URLS for debug files. Without that variable it does nothing. */
#ifndef WICK_SYMBOLIZE_DEBUGINFOD_H
#define WICK_SYMBOLIZE_DEBUGINFOD_H

#include "profile/profile.h"

struct debuginfod {
    struct debuginfod_client *client;
    bool is_off;
};

/* Returns a descriptor of the file in the client's cache, or -1. Notes go to the profile. */
int debuginfod_fetch(struct debuginfod *debuginfod, struct profile *profile, const char *build_id);
void debuginfod_close(struct debuginfod *debuginfod);

#endif
