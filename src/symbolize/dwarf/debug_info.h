/* What a binary's DWARF says of an address. Units are read when an address first falls in them. */
#ifndef WICK_SYMBOLIZE_DEBUG_INFO_H
#define WICK_SYMBOLIZE_DEBUG_INFO_H

#include "profile/profile.h"
#include "symbolize/dwarf/split_unit.h"
#include "symbolize/dwarf/unit.h"

enum { MAX_NESTING = 16 }; /* of declarations; also ends the loops of a corrupt file */

struct source_place {
    string_id file;
    uint32_t line;
};

/* A function, and the place in it that is running or calling. */
struct source_frame {
    Dwarf_Die function; /* addr is NULL for code that has lines but no DIE */
    struct source_place place;
};

struct debug_info {
    struct profile *profile; /* interns the paths */
    struct split_units split_units;
    Dwarf *dwarf, *shared_dwarf;
    struct elf_file shared_file;

    VECTOR(Dwarf_Off) code_units; /* the root DIEs that unit_ranges leads to */
    struct range_index unit_ranges;
    bool read_all_unit_ranges;
    struct table units, skeletons, paths;
    VECTOR(struct source_frame) frames;
};

/* Returns NULL if the file has no usable DWARF. */
struct debug_info *debug_info_open(struct profile *profile, const struct debug_search *search,
                                   struct elf_file *file, const char *path,
                                   const char *binary_path);
void debug_info_close(struct debug_info *info);

/* Fills info->frames, innermost first. It is left empty if nothing is known. */
void debug_info_resolve(struct debug_info *info, uint64_t elf_address);

/* The line table's row for an address. */
struct source_place debug_info_line(struct debug_info *info, uint64_t elf_address);

/* The last line before an address that is in a definition's file and not above it; or 0. */
uint32_t debug_info_earlier_line(struct debug_info *info, uint64_t elf_address,
                                 struct source_place definition);

/* Where a function is defined. */
struct source_place debug_info_definition(struct debug_info *info, Dwarf_Die *function);

/* Finds the namespace, type or function in which a DIE is declared. */
bool debug_info_enclosing(struct debug_info *info, Dwarf_Die *die, Dwarf_Die *enclosing);

#endif
