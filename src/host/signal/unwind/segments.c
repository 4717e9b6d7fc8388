#include "host/signal/unwind/segments.h"

#include "host/signal/kernel.h"
#include "host/signal/unwind/memory.h"

enum { PAGE_BYTES = 4096, LINK_MAP_BYTES = 1024 };

static bool is_table_of(const struct link_map *library, uint64_t address, size_t count)
{
    const Elf64_Phdr *table = (const Elf64_Phdr *)address;
    if (!memory_is_readable(address) || !memory_is_readable((uintptr_t)(table + count) - 1))
        return false;
    for (size_t i = 0; i < count; i++)
        if (table[i].p_type == PT_DYNAMIC &&
            library->l_addr + table[i].p_vaddr == (uintptr_t)library->l_ld)
            return true;
    return false;
}

/* BOLT and patchelf move the table, and only the table says where its new place is mapped. The
 * loader has a pointer to it in the private part of its record, whose layout varies. */
static const Elf64_Phdr *find_moved_table(const struct link_map *library, const Elf64_Ehdr *header)
{
    const uint64_t *end = (const uint64_t *)((const char *)library + LINK_MAP_BYTES);
    for (const uint64_t *word = (const uint64_t *)(library + 1); word < end; word++) {
        if ((uintptr_t)word % PAGE_BYTES == 0 && !memory_is_readable((uintptr_t)word))
            break;
        /* Most point into the dynamic section, and are not worth a system call. */
        bool is_dynamic_entry = *word - (uintptr_t)library->l_ld < PAGE_BYTES &&
                                (*word - header->e_phoff) % PAGE_BYTES != 0;
        if (*word >= PAGE_BYTES && *word % sizeof *word == 0 && !is_dynamic_entry &&
            is_table_of(library, *word, header->e_phnum))
            return (const Elf64_Phdr *)*word;
    }
    return NULL;
}

const Elf64_Phdr *segments_of_library(const struct link_map *library, uint64_t header_address,
                                      size_t *count)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)header_address;
    size_t size = header->e_phnum * sizeof(Elf64_Phdr);
    if (!bytes_equal(header->e_ident, ELFMAG, SELFMAG) || size > PAGE_BYTES)
        return NULL;
    *count = header->e_phnum;
    return header->e_phoff <= PAGE_BYTES - size
               ? (const Elf64_Phdr *)(header_address + header->e_phoff)
               : find_moved_table(library, header);
}
