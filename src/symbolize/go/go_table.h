/* The table of functions that the Go runtime keeps for its own tracebacks, and that stripping
 * therefore leaves. Reads the layouts of Go 1.18 and later, from untrusted bytes. */
#ifndef WICK_SYMBOLIZE_GO_TABLE_H
#define WICK_SYMBOLIZE_GO_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct go_table {
    const uint8_t *bytes;
    size_t size;
    uint32_t function_count;
    uint64_t text_start; /* for the caller to fill in, since the table may not say */

    /* Likewise, if it can: the functions' other data, which tell what was inlined. */
    const uint8_t *extra_bytes;
    size_t extra_size;

    uint64_t names_at, units_at, files_at, steps_at, functions_at;
    uint8_t instruction_bytes, pointer_bytes;
    bool has_start_lines; /* from Go 1.20, which also moved other fields */
};

/* Its addresses are offsets from the start of the text. */
struct go_function {
    uint32_t start, end;
    const char *name;
    bool is_root, switches_stacks;
    uint64_t at; /* where the table describes it */
};

/* A function, and the line in it that is running or calling. */
struct go_frame {
    const char *name, *file; /* the file may be NULL */
    uint32_t line, start_line;
};

/* All three return false if the table does not hold what is asked for. */
bool go_table_open(struct go_table *table, const void *bytes, size_t size);
bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function);
bool go_table_find(const struct go_table *table, uint64_t offset, struct go_function *function);

/* Finds the function in which the closure at an offset was written, if the linker put it nearby. */
bool go_table_find_parent(const struct go_table *table, uint64_t offset,
                          struct go_function *parent);

/* How far the function has lowered the stack pointer at an offset; or -1. */
int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
                            uint64_t offset);

/* The frames at an offset: those that were inlined, innermost first, and then the function's own.
 * Returns how many, which is 0 if the table does not tell. */
size_t go_table_frames(const struct go_table *table, const struct go_function *function,
                       uint64_t offset, struct go_frame *frames, size_t room);

#endif
