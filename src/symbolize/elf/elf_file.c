#include "symbolize/elf/elf_file.h"

#include "common/macros.h"
#include "util/table.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Holds the ELF header, the segments' sizes and the build ID: any other build differs here. */
enum { HEAD_BYTES = 1024 };

static bool map(struct elf_file *file, size_t size, int flags, int fd)
{
    /* Writable, since libelf edits section headers in place. */
    void *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | flags, fd, 0);
    if (bytes == MAP_FAILED)
        return false;
    *file = (struct elf_file){.bytes = bytes, .size = size};
    return true;
}

bool elf_file_map(struct elf_file *file, int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || !map(file, status.st_size, 0, fd))
        return false;
    uint8_t head[HEAD_BYTES];
    file->has_head = pread(fd, head, sizeof head, 0) == sizeof head;
    file->head_hash = file->has_head ? hash_bytes(head, sizeof head) : 0;
    return true;
}

bool elf_file_allocate(struct elf_file *file, size_t size)
{
    return map(file, size, MAP_ANONYMOUS, -1);
}

void elf_file_shrink(struct elf_file *file, size_t size)
{
    if (mremap(file->bytes, file->size, size, 0) != MAP_FAILED)
        file->size = size;
}

bool elf_file_copy_vdso(struct elf_file *file)
{
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!vdso || !elf_file_allocate(file, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize))
        return false;
    memcpy(file->bytes, vdso, file->size);
    return true;
}

bool elf_file_parse(struct elf_file *file)
{
    elf_version(EV_CURRENT);
    Elf *elf = file->bytes ? elf_memory((char *)file->bytes, file->size) : NULL;
    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        return false;
    }
    file->elf = elf;
    return true;
}

void elf_file_close(struct elf_file *file)
{
    elf_end(file->elf);
    if (file->bytes)
        munmap(file->bytes, file->size);
    *file = (struct elf_file){0};
}

bool elf_file_changed(const struct elf_file *file)
{
    return file->has_head && hash_bytes(file->bytes, HEAD_BYTES) != file->head_hash;
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) < 0)
        return "";
    return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            strcmp(elf_file_section_name(file, &header), name) == 0)
            return section;
    return NULL;
}

bool elf_file_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(file->elf, i, segment); i++)
        if (segment->p_type == type)
            return true;
    return false;
}

const uint8_t *elf_file_loaded(const struct elf_file *file, uint64_t elf_address, size_t size)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || segment.p_offset > file->size)
            continue;
        uint64_t present = MIN(segment.p_filesz, file->size - segment.p_offset);
        uint64_t offset = elf_address - segment.p_vaddr;
        if (offset < present && size <= present - offset)
            return file->bytes + segment.p_offset + offset;
    }
    return NULL;
}

struct build_id build_id_from_bytes(const void *bytes, ssize_t size)
{
    struct build_id id = {""};
    for (ssize_t i = 0; i < MIN(size, MAX_BUILD_ID_BYTES); i++)
        snprintf(id.hex + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    return id;
}

struct build_id elf_file_build_id(const struct elf_file *file)
{
    const void *bytes = NULL;
    ssize_t size = file->elf ? dwelf_elf_gnu_build_id(file->elf, &bytes) : 0;
    return build_id_from_bytes(bytes, size);
}
