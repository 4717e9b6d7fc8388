/* Walks the loader's list as a debugger would. Another thread's dlopen only appends finished
 * entries; during a dlclose, which frees them, only the executable can be found. */
#include "host/signal/unwind/memory.h"
#include "host/signal/unwind/modules.h"
#include "host/signal/unwind/segments.h"

static bool describe(const struct link_map *object, const Elf64_Phdr *segments, size_t count,
                     uint64_t address, struct found_object *found)
{
    found->start = UINT64_MAX;
    found->end = found->eh_frame_header = 0;
    found->link_map = object;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        uint64_t start = object->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME) {
            found->eh_frame_header = start;
        } else if (segment->p_type == PT_LOAD) {
            found->start = MIN(found->start, start);
            found->end = MAX(found->end, start + segment->p_memsz);
        }
    }
    return address >= found->start && address < found->end;
}

int find_object_in_link_map(void *address, struct found_object *found)
{
    uint64_t wanted = (uintptr_t)address;
    if (describe(loader.first_object, loader.executable_segments, loader.executable_segment_count,
                 wanted, found))
        return 0;

    /* A library's ELF header is at its load bias, so the nearest bias below is the candidate. */
    const struct link_map *nearest = NULL;
    for (const struct link_map *object = loader.first_object->l_next; object && !loader.unloading;
         object = object->l_next)
        if (object->l_addr <= wanted && (!nearest || object->l_addr > nearest->l_addr))
            nearest = object;
    if (!nearest || loader.unloading || !memory_is_readable(nearest->l_addr))
        return -1;
    size_t count;
    const Elf64_Phdr *segments = segments_of_library(nearest, nearest->l_addr, &count);
    return segments && describe(nearest, segments, count, wanted, found) ? 0 : -1;
}
