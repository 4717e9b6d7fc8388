/* The files of the latest modules that hosts have loaded with dlopen. Few are ever sampled, but by
 * then a file may be deleted, and only root could still reach it. */
#ifndef WICK_COLLECT_OFFERED_FILES_H
#define WICK_COLLECT_OFFERED_FILES_H

#include <stdint.h>

/* Takes the descriptor. */
void offered_files_add(int fd);

/* A new descriptor, or -1. */
int offered_files_open(uint64_t fingerprint);

#endif
