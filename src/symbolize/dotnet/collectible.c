#include "symbolize/dotnet/collectible.h"

#include "symbolize/dotnet/methods.h"

#include <unistd.h>

/* LoaderAllocator::Init gives each such group of assemblies an aligned block: ten pages for code,
 * two for the data of virtual calls, and then those for types. No other block has data there. */
enum { BLOCK_ALIGNMENT = 64 << 10, FIRST_DATA_PAGE = 10, FIRST_TYPE_PAGE = 12 };

struct search {
    uint64_t block; /* the last that starts with code, until its first data; or 0 */
    bool is_found;
};

static void visit(void *data, const struct mapping *mapping)
{
    struct search *search = data;
    uint64_t last_block = (mapping->end - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
    if (!dotnet_is_runtime_memory(mapping)) {
        search->block = 0;
    } else if (mapping->is_executable && last_block >= mapping->start) {
        search->block = last_block;
    } else if (mapping->is_writable && !mapping->is_executable) {
        uint64_t page = (mapping->start - search->block) / getpagesize();
        search->is_found |= search->block && page >= FIRST_DATA_PAGE && page <= FIRST_TYPE_PAGE;
        search->block = 0;
    }
}

bool dotnet_has_collectible_code(pid_t pid)
{
    struct search search = {0};
    proc_each_mapping(pid, visit, &search);
    return search.is_found;
}
