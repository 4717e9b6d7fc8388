/* A loaded module's segments and dynamic section. */
#ifndef WICK_HOST_PROCESS_DYNAMIC_H
#define WICK_HOST_PROCESS_DYNAMIC_H

#include <link.h>
#include <stddef.h>

/* The first of a type that holds the address, or with NULL any address. */
static inline const Elf64_Phdr *find_segment(const struct dl_phdr_info *module, uint32_t type,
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

static inline const Elf64_Dyn *dynamic_entries(const struct dl_phdr_info *module)
{
    const Elf64_Phdr *segment = find_segment(module, PT_DYNAMIC, NULL);
    return segment ? (void *)(module->dlpi_addr + segment->p_vaddr) : NULL;
}

static inline uintptr_t dynamic_value(const struct dl_phdr_info *module, int64_t tag)
{
    for (const Elf64_Dyn *entry = dynamic_entries(module); entry && entry->d_tag != DT_NULL;
         entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc relocates some of these in place, where it can write; musl never does. */
static inline const void *dynamic_address(const struct dl_phdr_info *module, uintptr_t value)
{
    /* A bias may wrap around, as that of gVisor's vDSO does, which is linked high in memory. */
    for (int i = 0; i < module->dlpi_phnum && value; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD &&
            value - module->dlpi_addr - module->dlpi_phdr[i].p_vaddr < module->dlpi_phdr[i].p_memsz)
            return (void *)value;
    return value ? (void *)(value + module->dlpi_addr) : NULL;
}

static inline const void *dynamic_pointer(const struct dl_phdr_info *module, int64_t tag)
{
    return dynamic_address(module, dynamic_value(module, tag));
}

enum { VERSION_IS_HIDDEN = 0x8000 };

#endif
