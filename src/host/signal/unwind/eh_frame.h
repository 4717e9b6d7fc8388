/* Finds the unwind entry of an address through .eh_frame_hdr, as the LSB describes them. */
#ifndef WICK_HOST_UNWIND_EH_FRAME_H
#define WICK_HOST_UNWIND_EH_FRAME_H

#include "host/signal/unwind/dwarf_reader.h"

#include <elf.h>

/* A loaded module. Nothing outside its readable segments is ever read. */
struct eh_frame {
    uint64_t header_address; /* of .eh_frame_hdr, or 0 */
    uint64_t bias;
    const Elf64_Phdr *segments;
    size_t segment_count;
};

/* An FDE, with what it needs of its CIE. */
struct unwind_entry {
    uint64_t start, size; /* of its code */
    uint64_t code_alignment, data_alignment;
    uint64_t return_column;
    bool is_signal_frame;
    struct dwarf_reader initial_program, program;
};

bool eh_frame_find(const struct eh_frame *tables, uint64_t address, struct unwind_entry *entry);

/* Finds the unlikely code that the compiler has moved out of a function, as `name.cold`. */
bool eh_frame_find_cold_part(const struct eh_frame *tables, const struct unwind_entry *function,
                             struct unwind_entry *part);

/* A reader from an address to the end of its segment; failed if no readable segment holds it. */
struct dwarf_reader eh_frame_reader_at(const struct eh_frame *tables, uint64_t address);

#endif
