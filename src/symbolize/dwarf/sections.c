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

static bool is_needed(const char *name)
{
    static const char *const needed[] = {"info",     "abbrev",   "aranges",     "line",
                                         "line_str", "str",      "str_offsets", "addr",
                                         "ranges",   "rnglists", "types",       "frame"};
    for (size_t i = 0; name && i < COUNT_OF(needed); i++)
        if (strcmp(name, needed[i]) == 0)
            return true;
    return false;
}

bool has_dwarf_section(const struct elf_file *file, const char *name_after_debug)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *name = dwarf_name(elf_file_section_name(file, &header));
        if (name && strcmp(name, name_after_debug) == 0)
            return true;
    }
    return false;
}

uint64_t packed_dwarf_bytes(const struct elf_file *file)
{
    uint64_t total = 0;
    GElf_Shdr header;
    GElf_Chdr packing;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED &&
            is_needed(dwarf_name(elf_file_section_name(file, &header))) &&
            gelf_getchdr(section, &packing))
            total += packing.ch_size;
    return total;
}

static bool is_too_large(Elf_Scn *section)
{
    GElf_Chdr packing;
    return gelf_getchdr(section, &packing) && packing.ch_size > MAX_SECTION_BYTES;
}

Dwarf *open_dwarf(struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_file_section_name(file, &header);
        if (!dwarf_name(name) && strncmp(name, ".gnu_debugaltlink", 17) != 0)
            continue;
        if (is_needed(dwarf_name(name)) && !is_too_large(section))
            continue;
        header.sh_type = SHT_NOBITS;
        if (!gelf_update_shdr(section, &header))
            return NULL;
    }
    return file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
}
