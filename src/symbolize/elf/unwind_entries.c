#include "symbolize/elf/unwind_entries.h"

#include "symbolize/search.h"

#include <dwarf.h>

/* The one layout of .eh_frame_hdr that linkers write. */
struct search_header {
    uint8_t version, frame_encoding, count_encoding, table_encoding;
    int32_t eh_frame;
    uint32_t count;
} __attribute__((packed));

static bool read_search_table(struct search_table *table, const struct elf_file *file)
{
    GElf_Phdr segment;
    if (!elf_file_segment(file, PT_GNU_EH_FRAME, &segment))
        return false;
    const struct search_header *header =
        (const void *)elf_file_loaded(file, segment.p_vaddr, sizeof *header);
    if (!header || header->version != 1 || header->count_encoding != DW_EH_PE_udata4 ||
        header->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    uint64_t address = segment.p_vaddr + sizeof *header;
    uint32_t count = header->count;
    const void *items = elf_file_loaded(file, address, count * sizeof *table->items);
    if (items)
        *table = (struct search_table){segment.p_vaddr, address, items, count};
    return items;
}

static int by_start(const void *left, const void *right)
{
    const struct unwind_entry *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Compilers for Linux write each start as a 32-bit offset from itself. */
static void scan_entries(struct unwind_entries *entries, const struct elf_file *file)
{
    Elf_Scn *section = elf_file_section(file, ".eh_frame");
    Elf_Data *data = elf_rawdata(section, NULL);
    GElf_Shdr header;
    if (!data || !data->d_buf || !gelf_getshdr(section, &header))
        return;
    Dwarf_CFI_Entry entry;
    int32_t relative;
    for (Dwarf_Off at = 0; dwarf_next_cfi(file->bytes, data, true, at, &at, &entry) == 0;) {
        if (dwarf_cfi_cie_p(&entry) || entry.fde.end < entry.fde.start + sizeof relative)
            continue;
        memcpy(&relative, entry.fde.start, sizeof relative);
        uint64_t field = header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf);
        vector_push(&entries->scanned, (struct unwind_entry){.start = field + relative});
    }
    if (entries->scanned.count)
        qsort(entries->scanned.items, entries->scanned.count, sizeof(struct unwind_entry),
              by_start);
}

void unwind_entries_open(struct unwind_entries *entries, const struct elf_file *file)
{
    entries->cfi = file->elf ? dwarf_getcfi_elf(file->elf) : NULL;
    if (entries->cfi && !read_search_table(&entries->table, file))
        scan_entries(entries, file);
}

void unwind_entries_close(struct unwind_entries *entries)
{
    if (entries->cfi)
        dwarf_cfi_end(entries->cfi);
    vector_free(&entries->scanned);
}

bool unwind_entries_find(const struct unwind_entries *entries, uint64_t elf_address,
                         struct unwind_entry *entry)
{
    /* libdw knows whether an entry covers the address, but does not tell where it starts. */
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(entries->cfi, elf_address, &frame) != 0)
        return false;
    dwarf_frame_info(frame, NULL, NULL, &entry->is_signal_frame);
    free(frame);

    const struct search_table *table = &entries->table;
    size_t listed = COUNT_UP_TO(table, start, (int64_t)(elf_address - table->header_address));
    size_t scanned = COUNT_UP_TO(&entries->scanned, start, elf_address);
    if (listed)
        entry->start = table->header_address + table->items[listed - 1].start;
    else if (scanned)
        entry->start = entries->scanned.items[scanned - 1].start;
    return listed || scanned;
}
