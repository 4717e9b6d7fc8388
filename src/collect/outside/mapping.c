#include "collect/outside/mapping.h"

#include "collect/module_files.h"
#include "common/macros.h"
#include "symbolize/safe_open.h"
#include "wire/elf_identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

void mappings_of_process(pid_t pid, mapping_visitor *visit, void *data)
{
    char line[PATH_MAX + 128], modes[5];
    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "re");
    while (maps && fgets(line, sizeof line, maps)) {
        struct mapping mapping;
        int path_at = 0;
        line[strcspn(line, "\n")] = '\0';
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start,
               &mapping.end, modes, &mapping.offset, &mapping.inode, &path_at);
        mapping.path = line + path_at;
        if (path_at && strchr(modes, 'x'))
            visit(data, &mapping);
    }
    if (maps)
        fclose(maps);
}

bool mapping_is_module(const struct mapping *mapping)
{
    return strcmp(mapping->path, "[vdso]") == 0 || (mapping->inode && mapping->path[0] == '/');
}

static int open_inode(int root_fd, const char *path, uint64_t inode)
{
    struct stat status;
    int fd = open_regular_file(root_fd, path, 0, &status);
    if (fd < 0 || status.st_ino == inode)
        return fd;
    close(fd);
    return -1;
}

static int open_mapped_file(const struct mapping *mapping, pid_t pid, int root_fd)
{
    char link[96];
    int fd = open_inode(root_fd, mapping->path, mapping->inode);
    if (fd < 0) /* the path of a process in a chroot starts from our root */
        fd = open_inode(-1, mapping->path, mapping->inode);
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    if (fd < 0)
        fd = open_inode(-1, link, mapping->inode);
    /* For root alone. */
    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
             mapping->end);
    return fd < 0 ? open_inode(-1, link, mapping->inode) : fd;
}

static void read_build_id(int fd, const Elf64_Phdr *segment, struct module_record *record)
{
    uint32_t notes[1024];
    ssize_t size = pread(fd, notes, MIN(segment->p_filesz, sizeof notes), segment->p_offset);
    size_t id_size;
    const uint8_t *id =
        elf_find_build_id((const uint8_t *)notes, MAX(size, 0), segment->p_align, &id_size);
    if (id) {
        record->build_id_size = MIN(id_size, MAX_BUILD_ID_BYTES);
        memcpy(record->build_id, id, record->build_id_size);
    }
}

static void read_segments(int fd, const struct mapping *mapping, struct module_record *record)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[256];
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return;
    size_t wanted = MIN(header.e_phnum, COUNT_OF(segments)) * sizeof *segments;
    ssize_t size = pread(fd, segments, wanted, header.e_phoff);
    uint64_t end_offset = mapping->offset + mapping->end - mapping->start;
    bool has_bias = false;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *segments; i++) {
        const Elf64_Phdr *segment = &segments[i];
        if (segment->p_type == PT_NOTE && !record->build_id_size)
            read_build_id(fd, segment, record);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && !has_bias &&
            segment->p_offset < end_offset &&
            mapping->offset < segment->p_offset + segment->p_filesz) {
            record->bias -= segment->p_vaddr - segment->p_offset;
            has_bias = true;
        }
    }
}

struct module_record *mapping_describe(const struct mapping *mapping, pid_t pid, int root_fd,
                                       int *fd)
{
    bool is_vdso = mapping->path[0] == '[';
    *fd = is_vdso ? -1 : open_mapped_file(mapping, pid, root_fd);
    uint64_t fingerprint = *fd >= 0 ? module_fingerprint(*fd) : mapping->inode;
    /* Runtimes put generated code in nameless files, which only root could open. */
    if (*fd >= 0 ? !fingerprint
                 : strncmp(mapping->path, "/memfd:", 7) == 0 ||
                       strncmp(mapping->path, "/dev/zero", 9) == 0) {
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
        .bias = mapping->start - mapping->offset,
        .fingerprint = fingerprint,
    };
    strcpy(record->path, mapping->path);
    if (*fd >= 0)
        read_segments(*fd, mapping, record);
    return record;
}
