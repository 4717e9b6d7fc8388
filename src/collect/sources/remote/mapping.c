#include "collect/sources/remote/mapping.h"

#include "collect/elf_headers.h"
#include "collect/loaded_copy.h"
#include "common/macros.h"
#include "util/safe_open.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

bool mapping_is_module(const struct mapping *mapping)
{
    return mapping->is_executable &&
           (strcmp(mapping->path, "[vdso]") == 0 || (mapping->inode && mapping->path[0] == '/'));
}

bool mapping_equals(const struct mapping *a, const struct mapping *b)
{
    return a->start == b->start && a->end == b->end && a->offset == b->offset &&
           a->inode == b->inode;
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

struct header_search {
    const struct mapping *code;
    uint64_t address;
};

static void note_if_header(void *data, const struct mapping *mapping)
{
    struct header_search *search = data;
    if (mapping->inode == search->code->inode && mapping->offset == 0 &&
        mapping->start <= search->code->start)
        search->address = mapping->start;
}

static int copy_from_process(const struct mapping *mapping, pid_t pid)
{
    struct header_search search = {mapping, 0};
    proc_each_mapping(pid, note_if_header, &search);
    return search.address ? loaded_copy_open(pid, search.address) : -1;
}

typedef VECTOR(struct mapping) mapping_list;

static bool is_of_module(const mapping_list *list, const struct mapping *mapping)
{
    vector_each (other, list)
        if (other->inode == mapping->inode && mapping_shows_module(other))
            return true;
    return false;
}

/* Whether the file that lies beside some code would have its own code there. If so, fills in the
 * mapping that it once had. */
static bool find_original(const mapping_list *list, size_t index, pid_t pid, int root_fd,
                          struct mapping *code)
{
    const struct mapping *beside = &list->items[index];
    struct elf_headers headers;
    int fd = beside->inode && beside->inode != code->inode && is_of_module(list, beside)
                 ? open_mapped_file(beside, pid, root_fd)
                 : -1;
    if (fd < 0)
        return false;
    elf_headers_read(&headers, fd);
    close(fd);
    const Elf64_Phdr *first = headers.segments, *end = first + headers.segment_count;
    uint64_t page = getpagesize();
    for (const Elf64_Phdr *known = first; known < end; known++) {
        if (known->p_type != PT_LOAD || beside->offset < known->p_offset / page * page ||
            beside->offset >= known->p_offset + known->p_filesz)
            continue;
        uint64_t bias = beside->start - beside->offset - (known->p_vaddr - known->p_offset);
        for (const Elf64_Phdr *text = first; text < end; text++) {
            uint64_t start = (bias + text->p_vaddr) / page * page;
            if (text->p_type == PT_LOAD && text->p_flags & PF_X && code->start >= start &&
                code->end <= roundup(bias + text->p_vaddr + text->p_memsz, page)) {
                code->offset = text->p_offset / page * page + code->start - start;
                code->inode = beside->inode;
                code->path = beside->path;
                return true;
            }
        }
    }
    return false;
}

static void append_mapping(void *list, const struct mapping *mapping)
{
    struct mapping copy = *mapping;
    copy.path = xstrdup(mapping->path);
    vector_push((mapping_list *)list, copy);
}

void mapping_each_module(pid_t pid, int root_fd, mapping_visitor *visit, void *data)
{
    mapping_list list = {0};
    proc_each_mapping(pid, append_mapping, &list);
    for (size_t i = 0; i < list.count; i++) {
        struct mapping code = list.items[i];
        if (code.is_executable && code.path[0] != '[' &&
            (!code.inode || strstr(code.path, " (deleted)")) &&
            !(i > 0 && find_original(&list, i - 1, pid, root_fd, &code)) && i + 1 < list.count)
            find_original(&list, i + 1, pid, root_fd, &code);
        visit(data, &code);
    }
    vector_each (mapping, &list)
        free((char *)mapping->path);
    vector_free(&list);
}

/* Every 64-bit process has the same vDSO as the worker. */
static int copy_foreign_vdso(const struct mapping *mapping, pid_t pid)
{
    uint8_t bytes[4 * 4096];
    if (mapping->end > UINT32_MAX)
        return -1;
    size_t size = proc_read_memory(pid, mapping->start, bytes,
                                   MIN(mapping->end - mapping->start, sizeof bytes));
    int fd = size ? memfd_create("wick-module", MFD_CLOEXEC) : -1;
    (void)!write(fd, bytes, size);
    return fd;
}

struct module_record *mapping_describe(const struct mapping *mapping, pid_t pid, int root_fd,
                                       int *fd)
{
    bool is_vdso = mapping->path[0] == '[';
    struct elf_headers headers = {.fingerprint = mapping->inode};
    *fd = is_vdso ? copy_foreign_vdso(mapping, pid) : open_mapped_file(mapping, pid, root_fd);
    if (*fd < 0 && !is_vdso)
        *fd = copy_from_process(mapping, pid);
    if (*fd >= 0)
        elf_headers_read(&headers, *fd);
    if (*fd >= 0 ? !headers.fingerprint : is_nameless(mapping->path)) {
        if (*fd >= 0)
            close(*fd);
        return NULL;
    }
    bool is_wick = strcmp(lbasename(mapping->path), "libwick.so") == 0;
    size_t size = sizeof(struct module_record) + strlen(mapping->path) + 1;
    struct module_record *record = xmalloc(size);
    *record = (struct module_record){
        .header = {size, RECORD_MODULE,
                   .flags = is_vdso && *fd < 0 ? MODULE_VDSO
                            : is_wick          ? MODULE_IS_WICK
                                               : 0},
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
