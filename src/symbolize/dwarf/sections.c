/* Left alone, libdw inflates every section, however large, and opens whatever path
 * .gnu_debugaltlink holds. So it is shown only the sections that we need. */
#include "symbolize/dwarf/sections.h"

#include "common/macros.h"

#define MAX_SECTION_BYTES (UINT64_C(4) << 30)

/* "info" for .debug_info and .zdebug_info; NULL for a section that is not DWARF. */
static const char *dwarf_name(const char *name)
{
    if (strncmp(name, ".debug_", 7) == 0)
        return name + 7;
    return strncmp(name, ".zdebug_", 8) == 0 ? name + 8 : NULL;
}

bool has_dwarf_section(const struct elf_file *file, const char *name_after_debug)
{
    for (struct section section = {0}; elf_file_next_section(file, &section);) {
        const char *name = dwarf_name(section.name);
        if (name && strcmp(name, name_after_debug) == 0)
            return true;
    }
    return false;
}

static bool is_needed(const struct section *section)
{
    static const char *const needed[] = {"info",     "abbrev",   "aranges",     "line",
                                         "line_str", "str",      "str_offsets", "addr",
                                         "ranges",   "rnglists", "types",       "frame"};
    const char *name = dwarf_name(section->name);
    GElf_Chdr packing;
    for (size_t i = 0; name && i < COUNT_OF(needed); i++)
        if (strcmp(name, needed[i]) == 0)
            return !gelf_getchdr(section->handle, &packing) || packing.ch_size <= MAX_SECTION_BYTES;
    return false;
}

uint64_t packed_dwarf_bytes(const struct elf_file *file)
{
    uint64_t total = 0;
    GElf_Chdr packing;
    for (struct section section = {0}; elf_file_next_section(file, &section);)
        if (is_needed(&section) && gelf_getchdr(section.handle, &packing))
            total += packing.ch_size;
    return total;
}

Dwarf *open_dwarf(struct elf_file *file)
{
    for (struct section section = {0}; elf_file_next_section(file, &section);) {
        if (is_needed(&section)) {
            elf_file_inflate(file, &section);
        } else if (dwarf_name(section.name) || strstr(section.name, ".gnu_debugaltlink")) {
            section.header.sh_type = SHT_NOBITS;
            if (!gelf_update_shdr(section.handle, &section.header))
                return NULL;
        }
    }
    return file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
}
