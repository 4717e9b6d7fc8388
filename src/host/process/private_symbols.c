#include "host/process/private_symbols.h"

#include "host/process/dynamic.h"
#include "host/process/module_file.h"

#include <stdbool.h>
#include <string.h>

struct module_search {
    const void *address;
    struct dl_phdr_info *found;
};

static int keep_if_holder(struct dl_phdr_info *module, size_t size, void *data)
{
    struct module_search *search = data;
    memcpy(search->found, module, offsetof(struct dl_phdr_info, dlpi_adds));
    return find_segment(module, PT_LOAD, search->address) != NULL;
}

static bool find_module(const void *address, struct dl_phdr_info *module)
{
    return dl_iterate_phdr(keep_if_holder, &(struct module_search){address, module});
}

static const void *part_of(struct mapped_file file, uint64_t offset, uint64_t size)
{
    return offset <= file.size && size <= file.size - offset ? file.bytes + offset : NULL;
}

/* An upgrade may have replaced the file. The first page has the layout and the build ID. */
static bool is_loaded_file(struct mapped_file file, const struct dl_phdr_info *module)
{
    enum { COMPARED_BYTES = 4096 };
    const Elf64_Phdr *first = find_segment(module, PT_LOAD, NULL);
    return file.size >= COMPARED_BYTES &&
           memcmp(file.bytes, (void *)(module->dlpi_addr + first->p_vaddr), COMPARED_BYTES) == 0;
}

static void visit_table(struct mapped_file file, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                        uint64_t bias, int type, private_symbol_visitor *visit, void *data)
{
    const Elf64_Sym *symbols = part_of(file, table->sh_offset, table->sh_size);
    const char *names = part_of(file, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || !strings->sh_size || names[strings->sh_size - 1])
        return;
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbols;
         symbol++)
        if (ELF64_ST_TYPE(symbol->st_info) == type && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_name < strings->sh_size)
            visit(names + symbol->st_name, (void *)(bias + symbol->st_value), symbol->st_size,
                  data);
}

static void visit_symbols(const void *address, int type, private_symbol_visitor *visit, void *data)
{
    struct dl_phdr_info module;
    if (!find_module(address, &module))
        return;
    struct mapped_file file = module_file_map(&module);
    if (!file.bytes)
        return;
    const Elf64_Ehdr *header = (const void *)file.bytes;
    const Elf64_Shdr *sections =
        is_loaded_file(file, &module)
            ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections)
            : NULL;
    for (int i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            visit_table(file, &sections[i], &sections[sections[i].sh_link], module.dlpi_addr, type,
                        visit, data);
    module_file_unmap(file);
}

void private_symbols_visit(const void *address, private_symbol_visitor *visit, void *data)
{
    visit_symbols(address, STT_OBJECT, visit, data);
}

void private_functions_visit(const void *address, private_symbol_visitor *visit, void *data)
{
    visit_symbols(address, STT_FUNC, visit, data);
}
