/* The symbolizer's own view of a binary. Each part is read when it is first needed. */
#ifndef WICK_SYMBOLIZE_BINARY_H
#define WICK_SYMBOLIZE_BINARY_H

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/elf/symbol_table.h"
#include "symbolize/elf/unwind_entries.h"
#include "symbolize/symbolizer.h"
#include "symbolize/unwind/rule_cache.h"

struct symbolizer {
    struct profile *profile;
    VECTOR(struct binary *) binaries;
    uint32_t number;
    uint32_t root_count; /* of descriptors that its binaries keep; there is a limit */
    struct debuginfod debuginfod;
    bool is_hurried;
};

struct binary {
    struct symbolizer *symbolizer;
    uint32_t users;
    module_id module;
    char *path;
    ino_t inode;
    bool is_vdso;
    bool gave_up_dwarf; /* after the first fault */
    bool is_broken;     /* after the second: nothing more is read */
    struct debug_search search;

    bool opened_file, sought_debug_file, opened_symbols, opened_debug_info;
    struct elf_file file, debug_file, mini_file;
    char *debug_path;
    struct unwind_entries unwind_entries;
    struct symbol_table symbols;
    bool lists_local_symbols; /* so that no nameless function lies between two of them */
    bool has_sought_ada, is_ada;
    struct debug_info *debug_info;

    struct table spans, functions; /* by address, and by DIE or symbol: see frames.c */
    VECTOR(frame_id) frames;
    struct rule_cache rules;
};

/* Runs work that reads the binary. Returns false, now and from then on, if the binary turns out to
 * be unreadable. The functions below are for such work alone. */
bool binary_read(struct binary *binary, void (*work)(void *), void *argument);

const struct symbol_table *binary_symbols(struct binary *binary);
struct debug_info *binary_debug_info(struct binary *binary); /* or NULL */

/* The file that holds the DWARF, if any does. */
struct elf_file *binary_dwarf_file(struct binary *binary);

void binary_init_frames(struct binary *binary);
void binary_free(struct binary *binary);

#endif
