/* The files that a runtime has mapped by itself. It maps its jitdump file so that profilers can
 * find it, and V8 maps its own binary's builtins again, next to the code that it generates. */
#ifndef WICK_SYMBOLIZE_MAPPED_FILES_H
#define WICK_SYMBOLIZE_MAPPED_FILES_H

#include "symbolize/symbolizer.h"

struct mapped_code {
    uint64_t start, end, file_offset;
    struct binary *binary;
};

struct mapped_files {
    VECTOR(struct mapped_code) code; /* by address */
    char *jitdump_path;              /* or NULL */
};

/* Keeps what it knew if the process is gone. */
void mapped_files_read(struct mapped_files *files, struct symbolizer *symbolizer,
                       const struct jit_source *source);
void mapped_files_free(struct mapped_files *files);

/* The function at an address in a second mapping of a binary, or 0. */
frame_id mapped_files_frame(const struct mapped_files *files, uint64_t address);

#endif
