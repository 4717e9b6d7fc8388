#include "collect/offered_files.h"

#include "collect/elf_headers.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_OFFERS = 512 };

static struct offer {
    uint64_t fingerprint;
    int fd;
} offers[MAX_OFFERS];
static size_t next_offer;

static struct offer *find(uint64_t fingerprint)
{
    for (struct offer *offer = offers; offer < offers + MAX_OFFERS && offer->fingerprint; offer++)
        if (offer->fingerprint == fingerprint)
            return offer;
    return NULL;
}

void offered_files_add(int fd)
{
    struct stat status;
    struct rlimit files;
    bool is_usable = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                     getrlimit(RLIMIT_NOFILE, &files) == 0 && (rlim_t)fd < files.rlim_cur / 2;
    uint64_t fingerprint = is_usable ? elf_file_fingerprint(fd) : 0;
    if (!fingerprint) {
        close(fd);
        return;
    }
    struct offer *offer = find(fingerprint);
    if (!offer)
        offer = &offers[next_offer++ % MAX_OFFERS];
    if (offer->fingerprint)
        close(offer->fd);
    *offer = (struct offer){fingerprint, fd};
}

int offered_files_open(uint64_t fingerprint)
{
    const struct offer *offer = find(fingerprint);
    return offer ? fcntl(offer->fd, F_DUPFD_CLOEXEC, 0) : -1;
}
