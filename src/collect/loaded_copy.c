#include "collect/loaded_copy.h"

#include "common/macros.h"
#include "util/proc.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_SEGMENTS = 64, MAX_FILE_BYTES = 1 << 30, PIECE_BYTES = 64 << 10 };

static void copy_segment(pid_t pid, uint64_t address, const Elf64_Phdr *segment, int fd)
{
    uint8_t piece[PIECE_BYTES];
    for (uint64_t done = 0; done < segment->p_filesz; done += sizeof piece) {
        size_t size = proc_read_memory(pid, address + done, piece,
                                       MIN(sizeof piece, segment->p_filesz - done));
        if (pwrite(fd, piece, size, (off_t)(segment->p_offset + done)) <= 0)
            return;
    }
}

/* The loader has added the bias to the dynamic section's addresses. */
static void copy_dynamic(pid_t pid, uint64_t bias, const Elf64_Phdr *segment, int fd)
{
    Elf64_Dyn entries[256];
    size_t size = proc_read_memory(pid, bias + segment->p_vaddr, entries,
                                   MIN(sizeof entries, segment->p_filesz));
    for (size_t i = 0; i < size / sizeof *entries; i++)
        if (entries[i].d_un.d_ptr - bias < MAX_FILE_BYTES)
            entries[i].d_un.d_ptr -= bias;
    (void)!pwrite(fd, entries, size, (off_t)segment->p_offset);
}

int loaded_copy_open(pid_t pid, uint64_t header_address)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (proc_read_memory(pid, header_address, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return -1;
    size_t count = proc_read_memory(pid, header_address + header.e_phoff, segments,
                                    MIN(header.e_phnum, MAX_SEGMENTS) * sizeof *segments) /
                   sizeof *segments;
    uint64_t bias = header_address, total = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            bias = header_address - segment->p_vaddr;

    int fd = memfd_create("wick-module", MFD_CLOEXEC);
    for (const Elf64_Phdr *segment = segments; fd >= 0 && segment < segments + count; segment++) {
        if (segment->p_offset > MAX_FILE_BYTES || segment->p_filesz > MAX_FILE_BYTES - total)
            continue;
        /* What can be written is the program's data, which names nothing. */
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W)) {
            copy_segment(pid, bias + segment->p_vaddr, segment, fd);
            total += segment->p_filesz;
        } else if (segment->p_type == PT_DYNAMIC) {
            copy_dynamic(pid, bias, segment, fd);
        }
    }
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    (void)!pwrite(fd, &header, sizeof header, 0);
    return fd;
}
