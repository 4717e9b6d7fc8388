/* Where each function starts, by .eh_frame, which stripping leaves in place. */
#ifndef WICK_SYMBOLIZE_UNWIND_ENTRIES_H
#define WICK_SYMBOLIZE_UNWIND_ENTRIES_H

#include "symbolize/elf/elf_file.h"

#include <elfutils/libdw.h>

/* The linker's sorted table in .eh_frame_hdr. Its offsets count from header_address. */
struct search_table {
    uint64_t header_address, address;
    const struct search_entry {
        int32_t start, fde;
    } __attribute__((packed)) * items;
    uint32_t count;
};

struct unwind_entry {
    uint64_t start;
    bool is_signal_frame;
};

struct unwind_entries {
    Dwarf_CFI *cfi; /* or NULL */
    struct search_table table;
    VECTOR(struct unwind_entry) scanned; /* if there is no table, as in a static executable */
};

void unwind_entries_open(struct unwind_entries *entries, const struct elf_file *file);
void unwind_entries_close(struct unwind_entries *entries);

/* Finds the entry that covers an address. */
bool unwind_entries_find(const struct unwind_entries *entries, uint64_t elf_address,
                         struct unwind_entry *entry);

#endif
