/* An ELF image in memory. It holds no descriptor. */
#ifndef WICK_SYMBOLIZE_ELF_FILE_H
#define WICK_SYMBOLIZE_ELF_FILE_H

#include "util/vector.h"

#include <gelf.h>
#include <stdbool.h>
#include <sys/uio.h>

enum { MAX_ELF_ID_BYTES = 64 };

struct build_id {
    char hex[2 * MAX_ELF_ID_BYTES + 1];
};

/* All zero is a file that is absent; every function accepts that. */
struct elf_file {
    uint8_t *bytes; /* a private mapping */
    size_t size;
    bool has_head; /* false for an image that no file backs */
    uint64_t head_hash;
    Elf *elf;                      /* NULL until parsed */
    VECTOR(struct iovec) inflated; /* the mappings that hold inflated sections */
};

struct section {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
};

/* An image comes from a file, from memory that the caller fills, or from our own vDSO. */
bool elf_file_map(struct elf_file *file, int fd);
bool elf_file_allocate(struct elf_file *file, size_t size);
void elf_file_shrink(struct elf_file *file, size_t size);
bool elf_file_copy_vdso(struct elf_file *file);

bool elf_file_parse(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* Whether the file was overwritten in place since it was mapped. */
bool elf_file_changed(const struct elf_file *file);

/* Steps through the sections whose contents the file holds. Start with all zero. */
bool elf_file_next_section(const struct elf_file *file, struct section *section);

/* Of those, the one of this name; or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);

/* Makes a zlib or zstd section a plain one, in less than half the time that libelf would take.
 * Any other section, or a corrupt one, is left as it is. */
void elf_file_inflate(struct elf_file *file, const struct section *section);

/* Finds the first segment of a type. */
bool elf_file_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *segment);

/* The bytes that are loaded at an address, or NULL if the file does not hold them all. */
const uint8_t *elf_file_loaded(const struct elf_file *file, uint64_t elf_address, size_t size);

struct build_id elf_file_build_id(const struct elf_file *file);
struct build_id build_id_from_bytes(const void *bytes, ssize_t size);

#endif
