#include "symbolize/unwind/rules.h"

#include "symbolize/copied_stack.h"
#include "symbolize/dwarf/sections.h"
#include "symbolize/go/go_binary.h"

#include <dwarf.h>

enum { ENTRY_CODE_BYTES = 128 };

bool binary_has_offline_rules(struct binary *binary)
{
    return binary_begin_reading(binary) &&
           (binary->go_table.bytes || binary->unwind_entries.scanned.count ||
            has_dwarf_section(binary_dwarf_file(binary), "frame"));
}

static Dwarf_Frame *find_row(struct binary *binary, uint64_t elf_address)
{
    Dwarf_Frame *row;
    if (dwarf_cfi_addrframe(binary->unwind_entries.cfi, elf_address, &row) == 0)
        return row;
    if (!has_dwarf_section(binary_dwarf_file(binary), "frame"))
        return NULL;
    struct debug_info *info = binary_debug_info(binary);
    return info && dwarf_cfi_addrframe(dwarf_getcfi(info->dwarf), elf_address, &row) == 0 ? row
                                                                                          : NULL;
}

/* For each register of x86-64, the DWARF number of its lower half in 32-bit code. */
static const uint8_t i386_numbers[] = {0, 2, 1, 3, 6, 7, 5, 4};
enum { I386_PC = 8 };

static uint64_t widen_register(uint64_t number)
{
    const uint8_t *found = number < I386_PC ? memchr(i386_numbers, (int)number, I386_PC) : NULL;
    return found               ? (uint64_t)(found - i386_numbers)
           : number == I386_PC ? REGISTER_PC
                               : REGISTER_COUNT;
}

static void widen_registers(struct rule_cache *cache, size_t first_op)
{
    for (Dwarf_Op *op = cache->ops.items + first_op; op < cache->ops.items + cache->ops.count; op++)
        if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
            op->atom = DW_OP_breg0 + widen_register(op->atom - DW_OP_breg0);
        else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
            op->number = widen_register(op->number);
}

static void add_recipes(struct rule_cache *cache, Dwarf_Frame *row, bool is_32_bit,
                        struct rule *rule)
{
    Dwarf_Op room[3], *ops;
    size_t count, first_op = cache->ops.count;
    int return_column = dwarf_frame_info(row, NULL, NULL, &rule->is_signal_frame);
    if (dwarf_frame_cfa(row, &ops, &count) != 0)
        return;
    rule_add_recipe(cache, rule, RECIPE_CFA, ops, count);
    for (int target = 0; target < REGISTER_COUNT; target++) {
        int column = target == REGISTER_RA ? return_column
                     : !is_32_bit          ? target
                     : target < I386_PC    ? i386_numbers[target]
                                           : -1;
        if (column < 0 || dwarf_frame_register(row, column, room, &ops, &count) != 0)
            continue;
        /* Any other undefined register keeps its value: libdw's defaults leave out rbx. */
        if (count)
            rule_add_recipe(cache, rule, target, ops, count);
        else if (ops && target == REGISTER_RA)
            rule->is_root = true;
    }
    if (is_32_bit)
        widen_registers(cache, first_op);
}

static void read_rule(struct binary *binary, struct rule *rule)
{
    if (binary->go_table.bytes && go_read_rule(&binary->go_table, &binary->rules, rule))
        return;
    GElf_Ehdr header;
    rule->is_near_entry_point = gelf_getehdr(binary->file.elf, &header) && header.e_entry &&
                                rule->elf_address - header.e_entry < ENTRY_CODE_BYTES;
    Dwarf_Frame *row = find_row(binary, rule->elf_address);
    if (row)
        add_recipes(&binary->rules, row, gelf_getclass(binary->file.elf) == ELFCLASS32, rule);
    free(row);
}

struct rule binary_rule(struct binary *binary, uint64_t elf_address)
{
    const struct rule *known = table_find(&binary->rules.rules, &elf_address);
    if (known)
        return *known;
    struct rule rule = {.elf_address = elf_address};
    if (binary_begin_reading(binary))
        read_rule(binary, &rule);
    table_intern(&binary->rules.rules, &rule);
    return rule;
}
