#include "symbolize/dotnet/collectible.h"

#include "symbolize/dotnet/methods.h"
#include "util/text.h"

#include <unistd.h>

/* LoaderAllocator::Init gives each such group of assemblies an aligned block: ten pages for code,
 * two for the data of virtual calls, and then those for types. No other block has data there. */
enum { BLOCK_ALIGNMENT = 64 << 10, FIRST_DATA_PAGE = 10, FIRST_TYPE_PAGE = 12 };

/* The runtime takes its blocks one after another from an arena, whose unused end is one large
 * mapping. It has several pieces of code there from its start. */
enum { MIN_UNUSED_BYTES = 64 << 20, MIN_CODE_MAPPINGS = 3 };

struct search {
    uint64_t block; /* the last that starts with code, until its first data; or 0 */
    uint64_t last_end;
    unsigned code_mappings; /* since the last gap or unused end */
    bool has_collectible_block, has_gap;
    bool shows_assemblies, knows_unloading;
};

static void seek_collectible_block(struct search *search, const struct mapping *mapping)
{
    uint64_t last_block = (mapping->end - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
    if (!dotnet_is_runtime_memory(mapping)) {
        search->block = 0;
    } else if (mapping->is_executable && last_block >= mapping->start) {
        search->block = last_block;
    } else if (mapping->is_writable && !mapping->is_executable) {
        uint64_t page = (mapping->start - search->block) / getpagesize();
        search->has_collectible_block |=
            search->block && page >= FIRST_DATA_PAGE && page <= FIRST_TYPE_PAGE;
        search->block = 0;
    }
}

/* A process that loads plugins by turns has none between two of them. But it unmaps their blocks,
 * and never uses those addresses again. */
static void seek_gap_in_arena(struct search *search, const struct mapping *mapping)
{
    bool follows_gap = mapping->start > search->last_end;
    search->has_gap |= follows_gap && search->code_mappings >= MIN_CODE_MAPPINGS;
    if (follows_gap || (!mapping->path[0] && mapping->end - mapping->start >= MIN_UNUSED_BYTES))
        search->code_mappings = 0;
    search->code_mappings += mapping->is_executable && dotnet_is_runtime_memory(mapping);
    search->last_end = mapping->end;
}

/* Dynamic methods leave gaps too, but are safe to list. Code can make a collectible assembly only
 * through the types of two files. A program that was published as one file shows no such files. */
static void seek_assemblies(struct search *search, const struct mapping *mapping)
{
    const char *name = basename(mapping->path);
    search->shows_assemblies |= starts_with(name, "System.Runtime.dll");
    search->knows_unloading |= starts_with(name, "System.Runtime.Loader.dll") ||
                               starts_with(name, "System.Reflection.Emit.dll");
}

static void visit(void *search, const struct mapping *mapping)
{
    seek_collectible_block(search, mapping);
    seek_gap_in_arena(search, mapping);
    seek_assemblies(search, mapping);
}

bool dotnet_unloads_code(pid_t pid)
{
    struct search search = {0};
    proc_each_mapping(pid, visit, &search);
    return search.has_collectible_block ||
           (search.has_gap && (search.knows_unloading || !search.shows_assemblies));
}
