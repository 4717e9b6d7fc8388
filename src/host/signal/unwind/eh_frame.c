#include "host/signal/unwind/eh_frame.h"

enum pointer_encoding {
    EH_ABSOLUTE = 0x00,
    EH_ULEB = 0x01,
    EH_UDATA2 = 0x02,
    EH_UDATA4 = 0x03,
    EH_UDATA8 = 0x04,
    EH_SLEB = 0x09,
    EH_SDATA2 = 0x0a,
    EH_SDATA4 = 0x0b,
    EH_SDATA8 = 0x0c,
    EH_FORM = 0x0f,
    EH_PC_RELATIVE = 0x10,
    EH_DATA_RELATIVE = 0x30,
    EH_BASE = 0x70,
};

/* A row of .eh_frame_hdr's sorted table, relative to the section's start. */
struct __attribute__((packed, may_alias)) table_row {
    int32_t code, entry;
};

struct dwarf_reader eh_frame_reader_at(const struct eh_frame *tables, uint64_t address)
{
    for (size_t i = 0; i < tables->segment_count; i++) {
        const Elf64_Phdr *segment = &tables->segments[i];
        uint64_t start = tables->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
            address - start < segment->p_filesz)
            return (struct dwarf_reader){(const uint8_t *)address,
                                         (const uint8_t *)(start + segment->p_filesz), false};
    }
    return (struct dwarf_reader){.failed = true};
}

static uint64_t read_pointer(struct dwarf_reader *reader, unsigned encoding)
{
    uint64_t base = (encoding & EH_BASE) == EH_PC_RELATIVE ? (uintptr_t)reader->next : 0;
    switch (encoding & EH_FORM) {
    case EH_ULEB:
        return base + dwarf_uleb(reader);
    case EH_SLEB:
        return base + dwarf_sleb(reader);
    case EH_UDATA2:
        return base + dwarf_unsigned(reader, 2);
    case EH_UDATA4:
        return base + dwarf_unsigned(reader, 4);
    case EH_SDATA2:
        return base + dwarf_signed(reader, 2);
    case EH_SDATA4:
        return base + dwarf_signed(reader, 4);
    case EH_ABSOLUTE:
    case EH_UDATA8:
    case EH_SDATA8:
        return base + dwarf_unsigned(reader, 8);
    default:
        reader->failed = true;
        return 0;
    }
}

/* The body of the CIE or FDE at an address. */
static struct dwarf_reader read_body(const struct eh_frame *tables, uint64_t address)
{
    struct dwarf_reader reader = eh_frame_reader_at(tables, address);
    if (reader.failed)
        return reader;
    uint64_t length = dwarf_unsigned(&reader, 4);
    return dwarf_take(&reader, length == UINT32_MAX ? dwarf_unsigned(&reader, 8) : length);
}

/* Returns the address of the last FDE that starts at or before the code, or 0. */
static uint64_t search_table(const struct eh_frame *tables, uint64_t address)
{
    struct dwarf_reader reader = eh_frame_reader_at(tables, tables->header_address);
    if (reader.failed || dwarf_unsigned(&reader, 1) != 1)
        return 0;
    unsigned section_encoding = dwarf_unsigned(&reader, 1);
    unsigned count_encoding = dwarf_unsigned(&reader, 1);
    unsigned row_encoding = dwarf_unsigned(&reader, 1);
    read_pointer(&reader, section_encoding);
    uint64_t count = read_pointer(&reader, count_encoding);
    /* Every linker writes this encoding, or no table. */
    if (reader.failed || row_encoding != (EH_DATA_RELATIVE | EH_SDATA4) || count == 0 ||
        count > dwarf_remaining(&reader) / sizeof(struct table_row))
        return 0;

    const struct table_row *row = (const void *)reader.next;
    int64_t wanted = (int64_t)(address - tables->header_address);
    while (count > 1) {
        uint64_t half = count / 2;
        __builtin_prefetch(row + half / 2);
        __builtin_prefetch(row + half + half / 2);
        if (row[half].code <= wanted)
            row += half;
        count -= half;
    }
    return tables->header_address + (uint64_t)(int64_t)row->entry;
}

struct cie_format {
    unsigned pointer_encoding;
    bool has_augmentation_data;
};

static bool read_cie(struct dwarf_reader cie, struct unwind_entry *entry, struct cie_format *format)
{
    if (cie.failed || dwarf_unsigned(&cie, 4) != 0)
        return false;
    unsigned version = dwarf_unsigned(&cie, 1);
    const uint8_t *augmentation = cie.next;
    while (dwarf_unsigned(&cie, 1) != 0)
        continue;
    entry->code_alignment = dwarf_uleb(&cie);
    entry->data_alignment = dwarf_sleb(&cie);
    entry->return_column = version == 1 ? dwarf_unsigned(&cie, 1) : dwarf_uleb(&cie);
    entry->is_signal_frame = false;
    if (cie.failed || (version != 1 && version != 3) || (*augmentation && *augmentation != 'z'))
        return false;

    *format = (struct cie_format){EH_ABSOLUTE, *augmentation == 'z'};
    struct dwarf_reader data = dwarf_take(&cie, *augmentation ? dwarf_uleb(&cie) : 0);
    for (; *augmentation; augmentation++) {
        if (*augmentation == 'R')
            format->pointer_encoding = dwarf_unsigned(&data, 1);
        else if (*augmentation == 'P')
            read_pointer(&data, dwarf_unsigned(&data, 1));
        else if (*augmentation == 'L')
            dwarf_take(&data, 1);
        else if (*augmentation == 'S')
            entry->is_signal_frame = true;
    }
    entry->initial_program = cie;
    return !data.failed;
}

static bool read_fde(const struct eh_frame *tables, uint64_t fde_address,
                     struct unwind_entry *entry)
{
    struct dwarf_reader fde = read_body(tables, fde_address);
    if (fde.failed)
        return false;
    uint64_t cie_address = (uintptr_t)fde.next;
    cie_address -= dwarf_unsigned(&fde, 4);

    struct cie_format format;
    if (!read_cie(read_body(tables, cie_address), entry, &format))
        return false;
    entry->start = read_pointer(&fde, format.pointer_encoding);
    entry->size = read_pointer(&fde, format.pointer_encoding & EH_FORM);
    if (format.has_augmentation_data)
        dwarf_take(&fde, dwarf_uleb(&fde));
    entry->program = fde;
    return !fde.failed;
}

bool eh_frame_find(const struct eh_frame *tables, uint64_t address, struct unwind_entry *entry)
{
    uint64_t fde_address = tables->header_address ? search_table(tables, address) : 0;
    return fde_address && read_fde(tables, fde_address, entry) &&
           address - entry->start < entry->size;
}

/* GCC writes a cold part's FDE right after its function's. That FDE defines the CFA before it
 * advances, since its code starts inside a frame, as the code of no function does. */
bool eh_frame_find_cold_part(const struct eh_frame *tables, const struct unwind_entry *function,
                             struct unwind_entry *part)
{
    enum { DEF_CFA = 0x0c, DEF_CFA_EXPRESSION = 0x0f };
    if (!read_fde(tables, (uintptr_t)function->program.next + dwarf_remaining(&function->program),
                  part))
        return false;
    const uint8_t *first = part->program.next;
    return dwarf_remaining(&part->program) && *first >= DEF_CFA && *first <= DEF_CFA_EXPRESSION;
}
