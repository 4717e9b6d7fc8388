/* Four threads walk the list of loaded objects with dl_iterate_phdr non-stop.
 * A handler that takes the loader lock deadlocks when it interrupts the locking
 * code, or when it holds a lock of its own that another handler waits for. */
#include "common.h"
#include <link.h>

DEFINE_HOT(hot_between_walks)

static int find_self(struct dl_phdr_info *object, size_t size, void *found)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)find_self - object->dlpi_addr - segment->p_vaddr;
        *(int *)found += segment->p_type == PT_LOAD && offset < segment->p_memsz;
    }
    return 0;
}

static void *walker(void *arg)
{
    for (int round = 0; round < 40; round++) {
        long tenth = uneven_us(500);
        FOR_CPU_TIME (7 * tenth)
            for (int i = 0; i < 200; i++) {
                int found = 0;
                dl_iterate_phdr(find_self, &found);
                CHECK(found == 1, "own code found in %d segments", found);
            }
        hot_between_walks(3 * tenth);
    }
    return NULL;
}

int main(void)
{
    run_threads(4, walker);
    return ok();
}
