#include "symbolize/elf/elf_file.h"

#include "common/macros.h"
#include "symbolize/elf/section_cache.h"
#include "util/table.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/* Holds the ELF header, the segments' sizes and the build ID: any other build differs here. */
enum { HEAD_BYTES = 1024 };
enum { MAX_RATIO = 1032 }; /* deflate's, and far above what zstd makes of DWARF */
enum { COMPRESSED_BY_ZSTD = 2 };

/* Writable, since libelf edits section headers in place. */
static uint8_t *map(size_t size, int flags, int fd)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, fd, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static bool map_image(struct elf_file *file, size_t size, int flags, int fd)
{
    uint8_t *bytes = map(size, MAP_NORESERVE | flags, fd);
    *file = (struct elf_file){.bytes = bytes, .size = bytes ? size : 0};
    return bytes;
}

bool elf_file_map(struct elf_file *file, int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        !map_image(file, status.st_size, 0, fd))
        return false;
    uint8_t head[HEAD_BYTES];
    file->has_head = pread(fd, head, sizeof head, 0) == sizeof head;
    file->head_hash = file->has_head ? hash_bytes(head, sizeof head) : 0;
    return true;
}

bool elf_file_allocate(struct elf_file *file, size_t size)
{
    return map_image(file, size, MAP_ANONYMOUS, -1);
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
    vector_each (mapping, &file->inflated)
        munmap(mapping->iov_base, mapping->iov_len);
    vector_free(&file->inflated);
    *file = (struct elf_file){0};
}

bool elf_file_changed(const struct elf_file *file)
{
    return file->has_head && hash_bytes(file->bytes, HEAD_BYTES) != file->head_hash;
}

bool elf_file_next_section(const struct elf_file *file, struct section *section)
{
    size_t names = SHN_UNDEF;
    elf_getshdrstrndx(file->elf, &names);
    while ((section->handle = elf_nextscn(file->elf, section->handle))) {
        if (gelf_getshdr(section->handle, &section->header) &&
            section->header.sh_type != SHT_NOBITS) {
            section->name = elf_strptr(file->elf, names, section->header.sh_name) ?: "";
            return true;
        }
    }
    return false;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    for (struct section section = {0}; elf_file_next_section(file, &section);)
        if (strcmp(section.name, name) == 0)
            return section.handle;
    return NULL;
}

static bool inflate(uint32_t method, const uint8_t *packed, size_t packed_size, uint8_t *plain,
                    size_t plain_size)
{
    if (method == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(plain, plain_size, packed, packed_size) == plain_size;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole = inflater && libdeflate_zlib_decompress(inflater, packed, packed_size, plain,
                                                           plain_size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

/* Returns a mapping of the plain bytes and their slack, or NULL. */
static uint8_t *unpack(const struct packed_section *packed, uint32_t method)
{
    uint8_t *plain = section_cache_find(packed);
    if (plain)
        return plain;
    /* Faulting the pages in one by one would take half as long again as inflating into them.
     * Huge pages cost far more still where a hypervisor takes free ones back. */
    size_t size = packed->plain_size + SECTION_SLACK_BYTES;
    if (!(plain = map(size, MAP_ANONYMOUS | MAP_POPULATE, -1)))
        return NULL;
    if (!inflate(method, packed->bytes, packed->size, plain, packed->plain_size)) {
        munmap(plain, size);
        return NULL;
    }
    section_cache_add(packed, plain);
    return plain;
}

void elf_file_inflate(struct elf_file *file, const struct section *section)
{
    GElf_Chdr packing;
    GElf_Shdr header = section->header;
    if (!gelf_getchdr(section->handle, &packing) ||
        (packing.ch_type != ELFCOMPRESS_ZLIB && packing.ch_type != COMPRESSED_BY_ZSTD) ||
        packing.ch_size / MAX_RATIO > header.sh_size)
        return;
    Elf_Data *raw = elf_rawdata(section->handle, NULL), *data = elf_getdata(section->handle, NULL);
    if (!raw)
        return;
    size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    struct build_id id = elf_file_build_id(file);
    uint8_t *plain = unpack(&(struct packed_section){id.hex, (uint8_t *)raw->d_buf + skipped,
                                                     raw->d_size - skipped, packing.ch_size},
                            packing.ch_type);
    if (!plain)
        return;
    vector_push(&file->inflated, (struct iovec){plain, packing.ch_size + SECTION_SLACK_BYTES});
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    if (!gelf_update_shdr(section->handle, &header))
        return;
    /* Older versions of libdw ask libelf for the converted data, and newer ones for the raw. */
    *raw = *data = (Elf_Data){plain, ELF_T_BYTE, EV_CURRENT, packing.ch_size, .d_align = 1};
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
    for (ssize_t i = 0; i < MIN(size, MAX_ELF_ID_BYTES); i++)
        snprintf(id.hex + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    return id;
}

struct build_id elf_file_build_id(const struct elf_file *file)
{
    const void *bytes = NULL;
    ssize_t size = file->elf ? dwelf_elf_gnu_build_id(file->elf, &bytes) : 0;
    return build_id_from_bytes(bytes, size);
}
