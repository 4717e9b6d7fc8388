/* Tells ELF images apart, in the same way for one in memory and one in a file. Inline, since the
 * signal handler uses it too. */
#ifndef WICK_WIRE_ELF_IDENTITY_H
#define WICK_WIRE_ELF_IDENTITY_H

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

/* Without a build ID, the fingerprint covers this much from the start: headers that no loader
 * writes to, and that hold the size of every segment. */
static inline size_t elf_header_bytes(const Elf64_Ehdr *header)
{
    size_t end = header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr);
    return end < 2048 ? end : 2048;
}

/* FNV-1a, never 0. */
static inline uint64_t elf_fingerprint(const void *bytes, size_t size)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash | 1;
}

/* Finds the GNU build ID in a PT_NOTE segment that is aligned to four bytes. */
static inline const uint8_t *elf_find_build_id(const uint8_t *notes, size_t size, size_t alignment,
                                               size_t *id_size)
{
    size_t mask = alignment == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *note = (const void *)(notes + at);
        const uint8_t *name = (const uint8_t *)(note + 1);
        size_t id_at = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        if (id_at + note->n_descsz > size)
            break;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && name[0] == 'G' &&
            name[1] == 'N' && name[2] == 'U' && note->n_descsz > 0) {
            *id_size = note->n_descsz;
            return notes + id_at;
        }
        at = (id_at + note->n_descsz + mask) & ~mask;
    }
    return NULL;
}

#endif
