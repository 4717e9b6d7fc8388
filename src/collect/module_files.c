#include "collect/module_files.h"

#include "collect/elf_headers.h"
#include "common/macros.h"
#include "util/proc.h"
#include "util/safe_open.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns fd if it is the module's file; otherwise closes it and returns -1. */
static int verified(int fd, const struct module_record *record)
{
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                   elf_file_fingerprint(fd) == record->fingerprint))
        return fd;
    close(fd);
    return -1;
}

struct search {
    const struct credentials *owner;
    const struct module_record *record;
    int fd;
};

/* Opens the file that the kernel says is mapped at the module's address. This finds a file that was
 * renamed or deleted, or loaded from another folder or root than the host has now. */
static void open_if_mapped(void *data, const struct mapping *mapping)
{
    struct search *search = data;
    const struct module_record *record = search->record;
    if (search->fd >= 0 || mapping->path[0] != '/' || record->start < mapping->start ||
        record->start >= mapping->end)
        return;
    search->fd = verified(open_regular_file_as(search->owner, -1, mapping->path), record);
    if (search->fd < 0) /* the host has the file mapped, so it may read it */
        search->fd = verified(proc_open_mapping(search->owner->pid, mapping), record);
}

int module_file_open(const struct module_owner *owner, const struct module_record *record)
{
    int fd = -1;
    if (record->header.flags & MODULE_VDSO)
        return -1;
    if (record->header.flags & MODULE_EXECUTABLE && owner->executable_fd >= 0)
        fd = verified(fcntl(owner->executable_fd, F_DUPFD_CLOEXEC, 0), record);
    if (fd < 0 && strncmp(record->path, "/proc/self/", strlen("/proc/self/")) == 0) {
        char *path =
            xasprintf("/proc/%d/%s", owner->credentials->pid, record->path + strlen("/proc/self/"));
        fd = verified(open_regular_file_as(owner->credentials, -1, path), record);
        free(path);
    }
    if (fd < 0)
        fd = verified(open_regular_file_as(owner->credentials, owner->root_fd, record->path),
                      record);
    struct search search = {owner->credentials, record, fd};
    if (fd < 0)
        proc_each_mapping(owner->credentials->pid, open_if_mapped, &search);
    return search.fd;
}
