/* Follows one growing file. It is reopened for each read, so no descriptor is held. */
#ifndef WICK_SYMBOLIZE_JIT_FILE_H
#define WICK_SYMBOLIZE_JIT_FILE_H

#include "symbolize/jit/formats.h"
#include "symbolize/protocol.h"

struct jit_file {
    char *path; /* inside the process's root; or NULL */
    jit_parser *parse;
    struct jit_reader reader;
    struct code_map map;
    int64_t start_unix_ns; /* a file last written before this is an earlier process's */
    ino_t inode;
    bool was_read, has_wrong_owner;
};

void jit_file_init(struct jit_file *file, char *path, jit_parser *parse, int64_t start_unix_ns);
void jit_file_free(struct jit_file *file);

/* A file that belongs to anyone but owner is ignored. */
void jit_file_read_more(struct jit_file *file, int root_fd, uid_t owner, struct activity *activity);

/* The same for a file that the process is known to write, and that the caller keeps open. fd may
 * be -1. */
void jit_file_read_open(struct jit_file *file, int fd, struct activity *activity);

#endif
