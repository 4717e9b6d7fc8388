/* The files that a runtime has mapped by itself. It maps its jitdump file so that profilers can
 * find it, and V8 maps its own binary's builtins again, next to the code that it generates. */
#ifndef WICK_SYMBOLIZE_MAPPED_FILES_H
#define WICK_SYMBOLIZE_MAPPED_FILES_H

#include "symbolize/client/state.h"

struct mapped_code {
    uint64_t start, end, file_offset;
    struct symbol_file *file;
    bool has_bias;
    uint64_t bias;
};

struct mapped_files {
    VECTOR(struct mapped_code) code; /* by address */
    char *jitdump_path;              /* or NULL */
};

/* Keeps what it knew if the process is gone. */
void mapped_files_read(struct mapped_files *files, const struct jit_subject *process);
void mapped_files_free(struct mapped_files *files);

/* Returns the binary of which a second mapping holds the address, or NULL. */
struct symbol_file *mapped_files_find(struct mapped_files *files, uint64_t address,
                                      uint64_t *elf_address);

#endif
