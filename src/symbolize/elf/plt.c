#include "symbolize/elf/plt.h"

#include "stubs.h"

enum { MAX_STUB_BYTES = 24 };

static bool find_plt_section(const struct elf_file *file, uint64_t elf_address, GElf_Shdr *header)
{
    for (struct section section = {0}; elf_file_next_section(file, &section);) {
        *header = section.header;
        if (header->sh_flags & SHF_EXECINSTR && elf_address - header->sh_addr < header->sh_size)
            return strncmp(section.name, ".plt", 4) == 0 || strcmp(section.name, ".iplt") == 0;
    }
    return false;
}

static const char *relocation_target(const struct elf_file *file,
                                     const struct symbol_table *symbols,
                                     const GElf_Shdr *relocations, const GElf_Rela *relocation)
{
    size_t index = GELF_R_SYM(relocation->r_info);
    if (index == STN_UNDEF) { /* an indirect function, whose symbol is at its resolver */
        const struct symbol *resolver = symbol_table_find(symbols, relocation->r_addend);
        return resolver && resolver->start == (uint64_t)relocation->r_addend ? resolver->name
                                                                             : NULL;
    }
    Elf_Scn *table = elf_getscn(file->elf, relocations->sh_link);
    GElf_Shdr header;
    GElf_Sym entry;
    if (!gelf_getshdr(table, &header) || !gelf_getsym(elf_getdata(table, NULL), index, &entry))
        return NULL;
    return elf_strptr(file->elf, header.sh_link, entry.st_name);
}

static const char *slot_target(const struct elf_file *file, const struct symbol_table *symbols,
                               uint64_t slot)
{
    size_t count = 0;
    elf_getshdrnum(file->elf, &count);
    /* Backwards, to try .rela.plt before the far larger .rela.dyn. */
    while (count-- > 0) {
        Elf_Scn *section = elf_getscn(file->elf, count);
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++)
            if (relocation.r_offset == slot)
                return relocation_target(file, symbols, &header, &relocation);
    }
    return NULL;
}

bool plt_find(const struct elf_file *file, const struct symbol_table *symbols, uint64_t elf_address,
              struct plt_stub *stub)
{
    GElf_Shdr plt;
    if (!find_plt_section(file, elf_address, &plt))
        return false;
    *stub = (struct plt_stub){.start = plt.sh_addr};
    const uint8_t *code = elf_file_loaded(file, plt.sh_addr, plt.sh_size);
    uint64_t offset = elf_address - plt.sh_addr;
    /* Entries differ in size between linkers, so look back for the start of one. */
    for (uint64_t back = offset % STUB_ALIGNMENT; code && back <= offset && back < MAX_STUB_BYTES;
         back += STUB_ALIGNMENT) {
        uint64_t start = offset - back;
        uint64_t slot = stub_got_slot(code + start, plt.sh_size - start, plt.sh_addr + start);
        if (!slot)
            continue;
        const char *target = slot_target(file, symbols, slot);
        if (target)
            *stub = (struct plt_stub){plt.sh_addr + start, target};
        break;
    }
    return true;
}
