#include "host/signal/unwind/modules.h"

#include "common/macros.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"
#include "host/signal/unwind/memory.h"
#include "host/signal/unwind/segments.h"
#include "wire/elf_identity.h"

#include <limits.h>

enum { KNOWN_BUILDS = 2048, MAX_PROBES = 32 };

struct loader loader;

/* A build of a module, wherever it is loaded. Entries are claimed once and never freed. */
static struct known_build {
    _Atomic uint64_t key;
    _Atomic uint32_t id;
    _Atomic uint32_t announced_epoch, loaded_epoch;
    _Atomic uint64_t announced_bias;
    _Atomic(const struct link_map *) permanent;
} known_builds[KNOWN_BUILDS] LARGE_VARIABLE;

/* The first probes stay near the table's start, so that a few modules touch few pages. */
static struct known_build *claim_build(uint64_t key)
{
    enum { NEAR_PROBES = 2, NEAR_BUILDS = 64 };
    for (uint64_t probe = 0; probe < MAX_PROBES; probe++) {
        size_t range = probe < NEAR_PROBES ? NEAR_BUILDS : KNOWN_BUILDS;
        struct known_build *build = &known_builds[((key >> 32) + probe) % range];
        uint64_t found = build->key;
        if (found == key || (!found && atomic_compare_exchange_strong(&build->key, &found, key)) ||
            found == key)
            return build;
    }
    return NULL;
}

static bool find_segments(const struct found_object *found, struct eh_frame *tables)
{
    /* glibc unmaps a library just before it forgets it. */
    if (loader.unloading && !memory_is_readable(found->start))
        return false;
    *tables = (struct eh_frame){found->eh_frame_header, found->link_map->l_addr,
                                loader.executable_segments, loader.executable_segment_count};
    if (found->link_map == loader.first_object)
        return true;

    /* If the kernel mapped the module with gaps, found->start is only that of one segment. */
    tables->segments = segments_of_library(found->link_map, found->start, &tables->segment_count);
    if (!tables->segments && memory_is_readable(tables->bias))
        tables->segments =
            segments_of_library(found->link_map, tables->bias, &tables->segment_count);
    return tables->segments != NULL;
}

/* Fills in the record's build ID and fingerprint. */
static void identify(const struct eh_frame *tables, struct module_record *record)
{
    const Elf64_Ehdr *header = NULL;
    record->build_id_size = 0;
    for (size_t i = 0; i < tables->segment_count; i++) {
        const Elf64_Phdr *segment = &tables->segments[i];
        uint64_t address = tables->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_offset == 0 && !header)
            header = (const Elf64_Ehdr *)address;
        if (segment->p_type != PT_NOTE)
            continue;
        struct dwarf_reader notes = eh_frame_reader_at(tables, address);
        size_t size = MIN(segment->p_filesz, dwarf_remaining(&notes));
        const uint8_t *id = elf_find_build_id(notes.next, size, segment->p_align, &size);
        if (id) {
            record->build_id_size = MIN(size, MAX_BUILD_ID_BYTES);
            copy_bytes(record->build_id, id, record->build_id_size);
            record->fingerprint = elf_fingerprint(id, size);
            return;
        }
    }
    record->fingerprint = elf_fingerprint(header, header ? elf_header_bytes(header) : 0);
}

/* Writes the absolute path if it can, and returns its length. */
static size_t write_path(char *path, const char *name, uint16_t flags)
{
    long length = 0;
    if (flags & MODULE_EXECUTABLE && loader.executable_name) {
        name = loader.executable_name;
    } else if (flags & MODULE_EXECUTABLE) {
        /* Emulators answer for the first; the second outlives the main thread. */
        length = kernel_call(SYS_readlinkat, -1, "/proc/self/exe", path, PATH_MAX - 1);
        if (length < 0)
            length = kernel_call(SYS_readlinkat, -1, "/proc/thread-self/exe", path, PATH_MAX - 1);
        return MAX(length, 0);
    }
    if (name[0] != '/' && !(flags & MODULE_VDSO)) {
        length = MAX(kernel_call(SYS_getcwd, path, PATH_MAX / 2), 0);
        if (length > 0)
            path[length - 1] = '/';
    }
    size_t name_length = text_length(name, PATH_MAX - 1 - length);
    copy_bytes(path + length, name, name_length);
    return length + name_length;
}

/* Not inlined, so that only a first sight pays for the large frame. */
__attribute__((noinline)) static bool announce(const struct found_object *found,
                                               const struct eh_frame *tables, uint32_t id,
                                               struct module_record *record)
{
    record->start = UINT64_MAX;
    record->end = 0;
    record->bias = tables->bias;
    for (size_t i = 0; i < tables->segment_count; i++) {
        const Elf64_Phdr *segment = &tables->segments[i];
        if (segment->p_type == PT_LOAD) {
            record->start = MIN(record->start, tables->bias + segment->p_vaddr);
            record->end = MAX(record->end, tables->bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    uint16_t flags = found->link_map == loader.first_object ? MODULE_EXECUTABLE
                     : record->start == loader.vdso_address ? MODULE_VDSO
                                                            : 0;
    if ((uintptr_t)announce - record->start < record->end - record->start && !flags)
        flags = MODULE_IS_WICK;
    record->header = (struct record){.type = RECORD_MODULE, .flags = flags, .id = id};
    char path[PATH_MAX];
    path[write_path(path, found->link_map->l_name, flags)] = '\0';
    return channel_send(&record->header, sizeof *record, path);
}

/* Also fills in the record's build ID and fingerprint. Returns NULL if the table is full. */
static struct known_build *find_build(const struct found_object *found,
                                      const struct eh_frame *tables, struct module_record *record)
{
    identify(tables, record);
    uint64_t key = record->fingerprint;
    if (!record->build_id_size) { /* two libraries may well have equal headers */
        const char *name = found->link_map->l_name;
        key = (key ^ elf_fingerprint(name, text_length(name, PATH_MAX))) | 1;
    }
    return claim_build(key);
}

bool module_count_load(const struct found_object *found)
{
    struct eh_frame tables;
    struct module_record record;
    struct known_build *build =
        find_segments(found, &tables) ? find_build(found, &tables, &record) : NULL;
    return !build || atomic_exchange(&build->loaded_epoch, channel.epoch) != channel.epoch ||
           build->announced_epoch != channel.epoch;
}

bool module_find(uint64_t address, struct loaded_module *module)
{
    struct found_object found;
    if (loader.find_object((void *)address, &found) != 0 || !find_segments(&found, &module->tables))
        return false;
    module->start = found.start;
    module->size = found.end - found.start;

    struct module_record record;
    struct known_build *build = find_build(&found, &module->tables, &record);
    if (!build)
        return false;
    if (!build->id)
        atomic_compare_exchange_strong(&build->id, &(uint32_t){0}, channel_new_id(ID_MODULE));
    module->id = build->id;

    if ((build->announced_epoch != channel.epoch || build->announced_bias != module->tables.bias) &&
        announce(&found, &module->tables, module->id, &record)) {
        build->announced_bias = module->tables.bias;
        build->announced_epoch = channel.epoch;
    }
    if (loader.is_starting)
        build->permanent = found.link_map;
    module->is_permanent =
        build->permanent == found.link_map && build->announced_epoch == channel.epoch;
    return true;
}

bool module_is_go(uint64_t address)
{
    static const char magic[] = "\xff Go buildinf:";
    struct found_object found;
    struct eh_frame tables;
    if (loader.find_object((void *)address, &found) != 0 || !find_segments(&found, &tables))
        return false;
    /* Go's linker puts this into the data of every program, at a multiple of 16. */
    for (size_t i = 0; i < tables.segment_count; i++) {
        const Elf64_Phdr *segment = &tables.segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        uint64_t start = tables.bias + segment->p_vaddr;
        for (uint64_t at = roundup(start, 16); at + 16 <= start + segment->p_filesz; at += 16) {
            if (at % 4096 == 0 && !memory_is_readable(at))
                break;
            if (bytes_equal((const char *)at, magic, sizeof magic - 1))
                return true;
        }
    }
    return false;
}
