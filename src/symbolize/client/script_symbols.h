/* Names the JavaScript of one process: keeps what its host says of scripts and their functions, and
 * asks the symbolizer for their classes and their places in the source. */
#ifndef WICK_SYMBOLIZE_SCRIPT_SYMBOLS_H
#define WICK_SYMBOLIZE_SCRIPT_SYMBOLS_H

#include "symbolize/symbolizer.h"

struct record;
struct script_symbols;

/* root_fd is borrowed until script_symbols_free, or is -1. */
struct script_symbols *script_symbols_new(struct symbolizer *symbolizer,
                                          const struct rights *rights, int root_fd);
void script_symbols_set_rights(struct script_symbols *symbols, const struct rights *rights);
void script_symbols_free(struct script_symbols *symbols);

/* Takes any of the records of wire/scripts.h. Fails if it is of a script that is not known. */
bool script_symbols_add_record(struct script_symbols *symbols, const struct record *record);

/* Whether it holds enough to be worth starting anew, which means reading the maps again. */
bool script_symbols_are_many(const struct script_symbols *symbols);

/* These take a frame's word of the kind WORD_FUNCTION. */
enum script_readiness script_symbols_readiness(const struct script_symbols *symbols, uint64_t word);
void script_symbols_request(struct script_symbols *symbols, uint64_t word);

/* Makes every awaited text overdue. */
void script_symbols_stop_waiting(struct script_symbols *symbols);

struct script_frame {
    enum function_kind kind;
    const char *name, *file;
    uint32_t start_line, line;
};

/* The word's function must be known. */
struct script_frame script_symbols_frame(struct script_symbols *symbols, uint64_t word);

#endif
