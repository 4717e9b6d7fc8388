/* Follows one growing file. It is reopened for each read, so no descriptor is held. */
#ifndef WICK_SYMBOLIZE_JIT_FILE_H
#define WICK_SYMBOLIZE_JIT_FILE_H

#include "symbolize/jit/formats.h"
#include "symbolize/symbolizer.h"

struct jit_file {
    char *path; /* inside the process's root; or NULL */
    jit_parser *parse;
    struct jit_reader reader;
    struct code_map map;
    ino_t inode;
    bool was_read, has_wrong_owner;
};

void jit_file_init(struct jit_file *file, char *path, jit_parser *parse);
void jit_file_free(struct jit_file *file);
void jit_file_read_more(struct jit_file *file, const struct jit_source *source,
                        int64_t start_unix_ns);

#endif
