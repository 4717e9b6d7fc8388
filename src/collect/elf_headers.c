#include "collect/elf_headers.h"

#include "common/macros.h"
#include "wire/elf_identity.h"

#include <string.h>
#include <unistd.h>

union page {
    Elf64_Ehdr elf;
    Elf32_Ehdr narrow;
    uint8_t bytes[4096];
};

static void read_build_id(struct elf_headers *headers, int fd, const Elf64_Phdr *segment)
{
    union page notes;
    ssize_t size = pread(fd, &notes, MIN(segment->p_filesz, sizeof notes), segment->p_offset);
    size_t id_size;
    const uint8_t *id = elf_find_build_id(notes.bytes, MAX(size, 0), segment->p_align, &id_size);
    if (!id)
        return;
    headers->fingerprint = elf_fingerprint(id, id_size);
    headers->build_id_size = MIN(id_size, MAX_BUILD_ID_BYTES);
    memcpy(headers->build_id, id, headers->build_id_size);
}

static void read_narrow_segments(struct elf_headers *headers, int fd, const Elf32_Ehdr *elf)
{
    Elf32_Phdr all[COUNT_OF(headers->segments)];
    ssize_t size = pread(fd, all, MIN(elf->e_phnum * sizeof *all, sizeof all), elf->e_phoff);
    for (const Elf32_Phdr *one = all; one < all + MAX(size, 0) / sizeof *all; one++)
        headers->segments[headers->segment_count++] =
            (Elf64_Phdr){one->p_type,  one->p_flags,  one->p_offset, one->p_vaddr,
                         one->p_paddr, one->p_filesz, one->p_memsz,  one->p_align};
}

void elf_headers_read(struct elf_headers *headers, int fd)
{
    union page start = {.bytes = {0}};
    headers->fingerprint = headers->build_id_size = headers->segment_count = 0;
    if (pread(fd, &start, sizeof start, 0) < (ssize_t)sizeof start.elf ||
        memcmp(start.elf.e_ident, ELFMAG, SELFMAG) != 0)
        return;
    if (start.elf.e_ident[EI_CLASS] == ELFCLASS64) {
        size_t wanted = MIN(start.elf.e_phnum * sizeof(Elf64_Phdr), sizeof headers->segments);
        ssize_t size = pread(fd, headers->segments, wanted, start.elf.e_phoff);
        headers->segment_count = MAX(size, 0) / sizeof(Elf64_Phdr);
    } else {
        read_narrow_segments(headers, fd, &start.narrow);
    }
    for (size_t i = 0; i < headers->segment_count && !headers->build_id_size; i++)
        if (headers->segments[i].p_type == PT_NOTE)
            read_build_id(headers, fd, &headers->segments[i]);
    if (!headers->build_id_size)
        headers->fingerprint = elf_fingerprint(&start, elf_header_bytes(&start.elf));
}

uint64_t elf_file_fingerprint(int fd)
{
    struct elf_headers headers;
    elf_headers_read(&headers, fd);
    return headers.fingerprint;
}

enum { MAX_SECTIONS = 128 };

/* Returns how many headers were read, and sets the index of the section that holds their names. */
static size_t read_sections(int fd, Elf64_Shdr all[MAX_SECTIONS], size_t *names_index)
{
    union page start;
    if (pread(fd, &start, sizeof start.elf, 0) != sizeof start.elf)
        return 0;
    if (start.elf.e_ident[EI_CLASS] == ELFCLASS64) {
        ssize_t size = pread(fd, all, MIN(start.elf.e_shnum, MAX_SECTIONS) * sizeof *all,
                             (off_t)start.elf.e_shoff);
        *names_index = start.elf.e_shstrndx;
        return MAX(size, 0) / sizeof *all;
    }
    Elf32_Shdr narrow[MAX_SECTIONS];
    ssize_t size = pread(fd, narrow, MIN(start.narrow.e_shnum, MAX_SECTIONS) * sizeof *narrow,
                         start.narrow.e_shoff);
    size_t count = MAX(size, 0) / sizeof *narrow;
    for (size_t i = 0; i < count; i++)
        all[i] = (Elf64_Shdr){.sh_name = narrow[i].sh_name,
                              .sh_addr = narrow[i].sh_addr,
                              .sh_offset = narrow[i].sh_offset,
                              .sh_size = narrow[i].sh_size};
    *names_index = start.narrow.e_shstrndx;
    return count;
}

Elf64_Shdr elf_section_header(int fd, const char *name)
{
    Elf64_Shdr all[MAX_SECTIONS];
    union page names = {.bytes = {0}};
    size_t names_index = 0, count = read_sections(fd, all, &names_index);
    if (names_index < count &&
        pread(fd, &names, sizeof names - 1, (off_t)all[names_index].sh_offset) > 0)
        for (size_t i = 0; i < count; i++)
            if (all[i].sh_name < sizeof names &&
                strcmp((const char *)names.bytes + all[i].sh_name, name) == 0)
                return all[i];
    return (Elf64_Shdr){0};
}

/* Go's linker puts a note of type 4, with its name, into the first page. */
bool elf_file_is_go(int fd)
{
    static const char mark[] = "\4\0\0\0Go\0";
    char head[4096];
    ssize_t size = pread(fd, head, sizeof head, 0);
    return size > 0 && memmem(head, size, mark, sizeof mark);
}
