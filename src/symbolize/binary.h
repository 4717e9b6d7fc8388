/* A binary, inside the symbolizer process. Each part is read when it is first needed. A corrupt
 * file may make any of these functions crash or loop, which the worker deals with. */
#ifndef WICK_SYMBOLIZE_BINARY_H
#define WICK_SYMBOLIZE_BINARY_H

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/elf/crates.h"
#include "symbolize/elf/namesakes.h"
#include "symbolize/elf/unwind_entries.h"
#include "symbolize/go/go_table.h"
#include "symbolize/unwind/rule_cache.h"

struct binary {
    uint32_t id;
    char *path;
    char build_id[BUILD_ID_TEXT_BYTES]; /* of the build that was run */
    bool skips_dwarf;                   /* since reading it has ended an earlier symbolizer */
    bool was_replaced;                  /* the file is not the one that the worker saw */
    bool is_vdso, is_broken;
    struct debug_search search;

    bool opened_file, sought_debug_file, opened_symbols, opened_debug_info;
    struct elf_file file, debug_file, mini_file;
    char *debug_path;
    struct unwind_entries unwind_entries;
    struct go_table go_table; /* its bytes are NULL in any other program */
    struct symbol_table symbols;
    bool lists_local_symbols; /* so that no nameless function lies between two of them */
    struct namesakes namesakes;
    struct crates crates;
    bool has_sought_ada, is_ada;
    struct debug_info *debug_info;

    struct profile *names;       /* interns this binary's strings and functions */
    struct table functions;      /* by DIE or symbol: see frames.c */
    VECTOR(struct frame) frames; /* from the last binary_resolve */
    struct rule_cache rules;
};

/* Maps fd, and takes over root_fd, the "/" in which debug files are sought too. Either may be -1.
 * The path "[vdso]" stands for our own vDSO. */
struct binary *binary_new(const struct reading_context *context, uint32_t id, const char *path,
                          int fd, int root_fd);
void binary_free(struct binary *binary);

/* Fills binary->frames, outermost first: a function, then what was inlined into it. Leaves it empty
 * if the file has been overwritten. */
void binary_resolve(struct binary *binary, uint64_t elf_address);

/* Fails if the file cannot be read, or loads nothing from there. */
bool binary_address_of_offset(struct binary *binary, uint64_t file_offset, uint64_t *elf_address);

/* Returns the code of the function around the address; NULL if the file is of another build. */
const uint8_t *binary_code(struct binary *binary, uint64_t elf_address, struct reply_code *place,
                           size_t *size);

/* Opens the binary if need be, and lets the worker blame it if this process now dies. Returns false
 * once the file has been overwritten. Call it before the functions below, or any use of a field. */
bool binary_begin_reading(struct binary *binary);

const struct symbol_table *binary_symbols(struct binary *binary);
struct debug_info *binary_debug_info(struct binary *binary); /* or NULL */

/* The file that holds the DWARF, if any does. */
struct elf_file *binary_dwarf_file(struct binary *binary);

void binary_init_frames(struct binary *binary);

#endif
