/* Cuts a block of jemalloc's from 20 MiB to 4 MiB, and fails to make it grow. */
#include <stdlib.h>

size_t xallocx(void *block, size_t size, size_t extra, int flags);

int main(void)
{
    void *block = malloc(20 << 20);
    return xallocx(block, 4 << 20, 0, 0) != 4 << 20 ||
           xallocx(block, (size_t)1 << 50, 0, 0) != 4 << 20;
}
