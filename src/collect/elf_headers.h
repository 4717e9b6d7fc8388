/* What a host knows of a module from its memory, read from the module's file. */
#ifndef WICK_COLLECT_ELF_HEADERS_H
#define WICK_COLLECT_ELF_HEADERS_H

#include "wire/records.h"

#include <elf.h>

struct elf_headers {
    uint64_t fingerprint; /* see wire/elf_identity.h; 0 if the file is not ELF */
    size_t build_id_size, segment_count;
    uint8_t build_id[MAX_BUILD_ID_BYTES];
    Elf64_Phdr segments[256];
};

void elf_headers_read(struct elf_headers *headers, int fd);
uint64_t elf_file_fingerprint(int fd);
bool elf_file_is_go(int fd);

/* The result is all zero if the file has no section of that name. For a 32-bit file, it has only
 * the section's name, address, offset and size. */
Elf64_Shdr elf_section_header(int fd, const char *name);

#endif
