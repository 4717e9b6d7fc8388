/* Finds the files that hold a binary's symbols and DWARF. Each is checked to be of its build. */
#ifndef WICK_SYMBOLIZE_DEBUG_FILE_H
#define WICK_SYMBOLIZE_DEBUG_FILE_H

#include "symbolize/elf/elf_file.h"
#include "symbolize/reading_context.h"

#define DEBUG_FOLDER "/usr/lib/debug"

struct debug_search {
    const struct reading_context *context;
    int root_fd; /* the process's "/" if that is not ours, else -1 */
};

/* By build ID, then by .gnu_debuglink, then through debuginfod. Returns the path, or NULL. */
char *debug_file_find(const struct debug_search *search, const struct elf_file *binary,
                      const char *binary_path, struct elf_file *found);

/* The file into which dwz moved what several debug files share. */
bool debug_file_find_shared(const struct debug_search *search, const struct elf_file *debug,
                            const char *debug_path, struct elf_file *found);

/* MiniDebugInfo: a compressed symbol table in .gnu_debugdata. */
bool debug_file_unpack_mini(const struct elf_file *binary, struct elf_file *found);

/* Opens an absolute path in the process's root, or else in ours. Returns -1 if it cannot. */
int debug_search_open(const struct debug_search *search, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
