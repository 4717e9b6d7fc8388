#include "host/process/module_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct mapped_file module_file_map(const struct dl_phdr_info *module)
{
    struct stat status;
    void *bytes = MAP_FAILED;
    int fd = open(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct mapped_file){0};
    if (fstat(fd, &status) == 0)
        bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    return bytes == MAP_FAILED ? (struct mapped_file){0}
                               : (struct mapped_file){bytes, status.st_size};
}

void module_file_unmap(struct mapped_file file)
{
    munmap((void *)file.bytes, file.size);
}
