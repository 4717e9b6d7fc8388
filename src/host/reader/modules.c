#include "host/reader/modules.h"

#include "host/process/module_file.h"
#include "host/reader/mirror.h"
#include "host/reader/system.h"
#include "host/signal/unwind/modules.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>

struct loader loader;

static struct reader_module modules[MAX_READER_MODULES]; /* the executable is first */
static struct module_range {
    uint64_t start, end;
} ranges[MAX_READER_MODULES]; /* of all their segments; empty for one that was replaced */
static size_t module_count = 1;
static struct mapped_file files[MAX_READER_FILES + 1];
static uint64_t entry_point;

uint64_t modules_start(const struct reader_setup *setup, uint64_t address)
{
    entry_point = setup->entry_point;
    for (int i = 0; i < MAX_READER_FILES && setup->file_sizes[i]; i++) {
        if (SYSTEM_CALL(SYS_mmap, address, setup->file_sizes[i], PROT_READ, MAP_PRIVATE | MAP_FIXED,
                        READER_FIRST_FILE_FD + i, 0) < 0)
            continue;
        files[i] = (struct mapped_file){(const char *)address, setup->file_sizes[i]};
        address += roundup(setup->file_sizes[i], setup->page_size);
    }
    return address;
}

static void read_segments(struct reader_module *module)
{
    Elf64_Ehdr header = {0};
    mirror_read(&header, module->start, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) == 0)
        module->segment_count =
            mirror_read(module->segments, module->start + header.e_phoff,
                        MIN(header.e_phnum, MAX_READER_SEGMENTS) * sizeof(Elf64_Phdr)) /
            sizeof(Elf64_Phdr);
}

void modules_add(const struct reader_module *given)
{
    struct reader_module module = *given;
    struct module_range range = {module.start, module.end};
    if (!module.segment_count)
        read_segments(&module);
    for (const Elf64_Phdr *segment = module.segments;
         segment < module.segments + module.segment_count; segment++) {
        if (segment->p_type == PT_LOAD) {
            range.start = MIN(range.start, module.bias + segment->p_vaddr);
            range.end = MAX(range.end, module.bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    size_t place = module_count;
    for (size_t i = 0; i < module_count; i++) {
        /* Walkers remember frames by a module's id, so more of its code must not change that. */
        if (ranges[i].start == range.start &&
            memcmp(modules[i].segments, module.segments, sizeof module.segments) == 0)
            return;
        if (ranges[i].start < range.end && range.start < ranges[i].end)
            ranges[i] = (struct module_range){0};
        place = i && !ranges[i].end ? i : place;
    }
    place = entry_point >= range.start && entry_point < range.end ? 0 : place;
    if (place == MAX_READER_MODULES)
        return;
    module_count += place == module_count;
    modules[place] = module;
    ranges[place] = range;
}

static const struct reader_module *module_in(uint64_t start, uint64_t end)
{
    for (size_t i = 0; i < module_count; i++)
        if (ranges[i].start < end && start < ranges[i].end)
            return &modules[i];
    return NULL;
}

uint32_t modules_page_flags(uint64_t page, uint64_t page_size)
{
    const struct reader_module *module = module_in(page, page + page_size);
    uint32_t flags = 0;
    for (size_t i = 0; module && i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uint64_t start = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && start < page + page_size &&
            page < start + segment->p_memsz)
            flags |= segment->p_flags;
    }
    return flags ?: PF_W;
}

bool module_find(uint64_t address, struct loaded_module *found)
{
    const struct reader_module *module = module_in(address, address + 1);
    if (!module)
        return false;
    const struct module_range *range = &ranges[module - modules];
    *found = (struct loaded_module){
        .start = range->start,
        .size = range->end - range->start,
        .id = module->id,
        .tables = {0, module->bias, module->segments, module->segment_count},
    };
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_GNU_EH_FRAME)
            found->tables.header_address = module->bias + module->segments[i].p_vaddr;
    return true;
}

struct module_visit {
    int (*visit)(struct dl_phdr_info *, size_t, void *);
    void *data;
    struct dl_phdr_info module;
    int result;
};

static void visit_module(void *argument)
{
    struct module_visit *visit = argument;
    visit->result = visit->visit(&visit->module, sizeof visit->module, visit->data);
}

/* A module that has been unloaded faults, and is passed over. */
int dl_iterate_phdr(int (*callback)(struct dl_phdr_info *, size_t, void *), void *data)
{
    struct module_visit visit = {.visit = callback, .data = data};
    for (size_t i = 0; i < module_count && !visit.result; i++) {
        visit.module = (struct dl_phdr_info){.dlpi_addr = modules[i].bias,
                                             .dlpi_name = "",
                                             .dlpi_phdr = modules[i].segments,
                                             .dlpi_phnum = modules[i].segment_count};
        if (ranges[i].end)
            mirror_guard(visit_module, &visit);
    }
    return visit.result;
}

struct mapped_file module_file_map(const struct dl_phdr_info *module)
{
    size_t index = ((uintptr_t)module->dlpi_phdr - (uintptr_t)modules) / sizeof *modules;
    return files[modules[index].file];
}

void module_file_unmap(struct mapped_file file)
{
}

unsigned long getauxval(unsigned long type)
{
    return type == AT_ENTRY ? entry_point : 0;
}
