#include "host/process/exports.h"

#include "common/macros.h"
#include "context.h"
#include "host/process/dynamic.h"
#include "host/process/imports.h"
#include "host/process/symbols.h"
#include "host/signal/kernel.h"

#include <sys/mman.h>
#include <unistd.h>

struct request {
    const struct replacement *replacements;
    size_t count;
    uintptr_t lowest, highest; /* of the functions */
};

static void *wrapper_of(const struct request *request, uintptr_t function)
{
    if (function < request->lowest || function > request->highest)
        return NULL;
    for (size_t i = 0; i < request->count; i++)
        if ((uintptr_t)request->replacements[i].function == function)
            return request->replacements[i].wrapper;
    return NULL;
}

/* Only a hash table says how many there are. */
static uint32_t count_symbols(const struct dl_phdr_info *module)
{
    const uint32_t *table = dynamic_pointer(module, DT_GNU_HASH);
    if (!table)
        return (table = dynamic_pointer(module, DT_HASH)) ? table[1] : 0;
    uint32_t bucket_count = table[0], first_index = table[1], last = 0;
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2], *chain = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = MAX(last, buckets[i]);
    while (last && !(chain[last - first_index] & 1))
        last++;
    return last + 1;
}

static int protection_of(const Elf64_Phdr *segment)
{
    return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

/* Returns 1 on success, -1 on failure, and 0 for another module. */
static int replace_symbols(struct dl_phdr_info *module, size_t size, void *data)
{
    const struct request *request = data;
    if (!find_segment(module, PT_LOAD, (void *)request->lowest))
        return 0;
    Elf64_Sym *symbols = (Elf64_Sym *)dynamic_pointer(module, DT_SYMTAB);
    Elf64_Sym *end = symbols + count_symbols(module);
    uintptr_t start = (uintptr_t)symbols & -(uintptr_t)getpagesize();
    /* Code may share these pages, and must stay executable for other threads. */
    int protection = protection_of(find_segment(module, PT_LOAD, symbols));
    if (kernel_call(SYS_mprotect, start, (uintptr_t)end - start, protection | PROT_WRITE) < 0)
        return -1;
    for (Elf64_Sym *symbol = symbols; symbol < end; symbol++) {
        void *wrapper = wrapper_of(request, module->dlpi_addr + symbol->st_value);
        if (wrapper && symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            __atomic_store_n(&symbol->st_value, (uintptr_t)wrapper - module->dlpi_addr,
                             __ATOMIC_RELEASE);
    }
    kernel_call(SYS_mprotect, start, (uintptr_t)end - start, protection);
    return 1;
}

static void rebind_slot(const struct dl_phdr_info *module, const Elf64_Rela *relocation,
                        const struct request *request)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    void **slot = (void **)(module->dlpi_addr + relocation->r_offset);
    if ((type != RELOCATION_JUMP_SLOT && type != RELOCATION_GLOBAL_DATA &&
         type != RELOCATION_POINTER) ||
        (uintptr_t)slot % sizeof *slot)
        return;
    void *wrapper = wrapper_of(request, (uintptr_t)*slot);
    if (wrapper && find_segment(module, PT_LOAD, slot)->p_flags & PF_W)
        imports_write_slot(module, slot, wrapper);
}

static int rebind_module(struct dl_phdr_info *module, size_t size, void *request)
{
    if (find_segment(module, PT_LOAD, (void *)rebind_module))
        return 0;
    for (int is_plt = 0; is_plt < 2; is_plt++) {
        const Elf64_Rela *table = dynamic_pointer(module, is_plt ? DT_JMPREL : DT_RELA);
        size_t count =
            table ? dynamic_value(module, is_plt ? DT_PLTRELSZ : DT_RELASZ) / sizeof *table : 0;
        for (size_t i = is_plt ? 0 : dynamic_value(module, DT_RELACOUNT); i < count; i++)
            rebind_slot(module, &table[i], request);
    }
    return 0;
}

void *exports_find(const void *inside_module, const char *name)
{
    void *function = symbol_find_beside(inside_module, name);
    return function && symbol_find_beside(function, name) == function ? function : NULL;
}

bool exports_replace(const struct replacement *replacements, size_t count)
{
    struct request request = {replacements, count, UINTPTR_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        request.lowest = MIN(request.lowest, (uintptr_t)replacements[i].function);
        request.highest = MAX(request.highest, (uintptr_t)replacements[i].function);
    }
    if (count && dl_iterate_phdr(replace_symbols, &request) <= 0)
        return false;
    if (count)
        dl_iterate_phdr(rebind_module, &request);
    return true;
}
