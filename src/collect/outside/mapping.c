#include "collect/outside/mapping.h"

#include "collect/elf_headers.h"
#include "util/safe_open.h"

#include <stdio.h>
#include <unistd.h>

bool mapping_is_module(const struct mapping *mapping)
{
    return mapping->is_executable &&
           (strcmp(mapping->path, "[vdso]") == 0 || (mapping->inode && mapping->path[0] == '/'));
}

/* Returns fd if it is the mapped file; otherwise closes it and returns -1. */
static int verified(int fd, const struct mapping *mapping)
{
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == mapping->inode))
        return fd;
    close(fd);
    return -1;
}

static int open_mapped_file(const struct mapping *mapping, pid_t pid, int root_fd)
{
    struct stat status;
    char executable[32];
    snprintf(executable, sizeof executable, "/proc/%d/exe", pid);
    int fd = verified(open_regular_file(root_fd, mapping->path, 0, &status), mapping);
    if (fd < 0) /* the path of a process in a chroot starts from our root */
        fd = verified(open_regular_file(-1, mapping->path, 0, &status), mapping);
    if (fd < 0)
        fd = verified(open_regular_file(-1, executable, 0, &status), mapping);
    return fd < 0 ? verified(proc_open_mapping(pid, mapping), mapping) : fd;
}

static uint64_t find_bias(const struct mapping *mapping, const struct elf_headers *headers)
{
    uint64_t end_offset = mapping->offset + mapping->end - mapping->start;
    uint64_t file_address = mapping->start - mapping->offset;
    for (size_t i = 0; i < headers->segment_count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            segment->p_offset < end_offset &&
            mapping->offset < segment->p_offset + segment->p_filesz)
            return file_address - (segment->p_vaddr - segment->p_offset);
    }
    return file_address;
}

/* Runtimes put generated code in such files, which only root could open. */
static bool is_nameless(const char *path)
{
    return strncmp(path, "/memfd:", 7) == 0 || strncmp(path, "/dev/zero", 9) == 0;
}

struct module_record *mapping_describe(const struct mapping *mapping, pid_t pid, int root_fd,
                                       int *fd)
{
    bool is_vdso = mapping->path[0] == '[';
    struct elf_headers headers = {.fingerprint = mapping->inode};
    *fd = is_vdso ? -1 : open_mapped_file(mapping, pid, root_fd);
    if (*fd >= 0)
        elf_headers_read(&headers, *fd);
    if (*fd >= 0 ? !headers.fingerprint : is_nameless(mapping->path)) {
        if (*fd >= 0)
            close(*fd);
        return NULL;
    }
    size_t size = sizeof(struct module_record) + strlen(mapping->path) + 1;
    struct module_record *record = xmalloc(size);
    *record = (struct module_record){
        .header = {size, RECORD_MODULE, .flags = is_vdso ? MODULE_VDSO : MODULE_EXECUTABLE},
        .start = mapping->start,
        .end = mapping->end,
        .bias = find_bias(mapping, &headers),
        .fingerprint = headers.fingerprint,
        .build_id_size = headers.build_id_size,
    };
    memcpy(record->build_id, headers.build_id, headers.build_id_size);
    strcpy(record->path, mapping->path);
    return record;
}
