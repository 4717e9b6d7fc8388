#include "host/process/imports.h"

#include "context.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct request {
    const char *module_name;
    const struct redirect *redirects;
    size_t count;
};

static const Elf64_Phdr *find_segment(const struct dl_phdr_info *module, uint32_t type,
                                      const void *address)
{
    for (const Elf64_Phdr *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        uintptr_t offset = (uintptr_t)address - module->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == type && (!address || offset < segment->p_memsz))
            return segment;
    }
    return NULL;
}

static uintptr_t dynamic_value(const struct dl_phdr_info *module, int64_t tag)
{
    const Elf64_Phdr *segment = find_segment(module, PT_DYNAMIC, NULL);
    for (const Elf64_Dyn *entry = segment ? (void *)(module->dlpi_addr + segment->p_vaddr) : NULL;
         entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc relocates these in place, where it can write; musl never does. */
static const void *dynamic_pointer(const struct dl_phdr_info *module, int64_t tag)
{
    uintptr_t value = dynamic_value(module, tag);
    return (void *)(value && value < module->dlpi_addr ? value + module->dlpi_addr : value);
}

static void write_slot(const struct dl_phdr_info *module, void **slot, void *function)
{
    uintptr_t page_size = getpagesize();
    char *page = (char *)((uintptr_t)slot & -page_size);
    /* The loader protects only the pages that end inside the segment. */
    bool protected = find_segment(module, PT_GNU_RELRO, page + page_size - 1);
    if (*slot == function || (protected && mprotect(page, page_size, PROT_READ | PROT_WRITE) < 0))
        return;
    __atomic_store_n(slot, function, __ATOMIC_RELEASE);
    if (protected)
        mprotect(page, page_size, PROT_READ);
}

static void redirect_table(const struct dl_phdr_info *module, int64_t table_tag, int64_t size_tag,
                           const struct request *request)
{
    const Elf64_Rela *table = dynamic_pointer(module, table_tag);
    const Elf64_Sym *symbols = dynamic_pointer(module, DT_SYMTAB);
    const char *names = dynamic_pointer(module, DT_STRTAB);
    size_t count = table && symbols && names ? dynamic_value(module, size_tag) / sizeof *table : 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t type = ELF64_R_TYPE(table[i].r_info);
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        if ((type != RELOCATION_JUMP_SLOT && type != RELOCATION_GLOBAL_DATA) ||
            symbol->st_shndx != SHN_UNDEF)
            continue;
        for (size_t j = 0; j < request->count; j++)
            if (strcmp(names + symbol->st_name, request->redirects[j].name) == 0)
                write_slot(module, (void **)(module->dlpi_addr + table[i].r_offset),
                           request->redirects[j].function);
    }
}

static int redirect_module(struct dl_phdr_info *module, size_t size, void *data)
{
    const struct request *request = data;
    if (request->module_name ? strstr(module->dlpi_name, request->module_name) != NULL
                             : !find_segment(module, PT_LOAD, (void *)redirect_module)) {
        redirect_table(module, DT_JMPREL, DT_PLTRELSZ, request);
        redirect_table(module, DT_RELA, DT_RELASZ, request);
    }
    return 0;
}

void imports_redirect(const char *module_name, const struct redirect *redirects, size_t count)
{
    dl_iterate_phdr(redirect_module, &(struct request){module_name, redirects, count});
}

static int first_module_holds(struct dl_phdr_info *module, size_t size, void *address)
{
    return find_segment(module, PT_LOAD, address) ? 1 : -1;
}

bool is_in_executable(const void *address)
{
    return dl_iterate_phdr(first_module_holds, (void *)address) > 0;
}
