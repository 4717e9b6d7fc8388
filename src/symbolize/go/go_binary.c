#include "symbolize/go/go_binary.h"

#include "profile/languages.h"
#include "registers.h"

#include <dwarf.h>

static bool read_relocation(const struct section *section, int index, GElf_Rela *relocation)
{
    return section->header.sh_type == SHT_RELA &&
           gelf_getrela(elf_getdata(section->handle, NULL), index, relocation);
}

/* A word of the loaded program. A linker may leave it to a relocation, and write nothing there. */
static uint64_t read_pointer(const struct elf_file *file, uint64_t elf_address, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = elf_file_loaded(file, elf_address, size);
    if (bytes)
        memcpy(&value, bytes, size);
    for (struct section section = {0}; !value && elf_file_next_section(file, &section);) {
        GElf_Rela relocation;
        for (int i = 0; read_relocation(&section, i, &relocation); i++)
            if (relocation.r_offset == elf_address && !GELF_R_SYM(relocation.r_info))
                return relocation.r_addend;
    }
    return value;
}

/* The runtime's description of the module, which starts with the table's address; or 0. */
static uint64_t find_module(const struct elf_file *file, uint64_t table_address, size_t word)
{
    GElf_Shdr data;
    if (gelf_getshdr(elf_file_section(file, ".go.module"), &data))
        return data.sh_addr;
    if (!gelf_getshdr(elf_file_section(file, ".noptrdata"), &data))
        return 0;
    const uint8_t *bytes = elf_file_loaded(file, data.sh_addr, data.sh_size);
    const uint8_t *found = bytes ? memmem(bytes, data.sh_size, &table_address, word) : NULL;
    if (found)
        return data.sh_addr + (found - bytes);
    for (struct section section = {0}; elf_file_next_section(file, &section);) {
        GElf_Rela relocation;
        for (int i = 0; read_relocation(&section, i, &relocation); i++)
            if ((uint64_t)relocation.r_addend == table_address &&
                relocation.r_offset - data.sh_addr < data.sh_size)
                return relocation.r_offset;
    }
    return 0;
}

static void find_extra_data(const struct elf_file *file, uint64_t module, struct go_table *table)
{
    size_t word = table->pointer_bytes, word_in_module = table->has_start_lines ? 40 : 38;
    uint64_t address = read_pointer(file, module + word_in_module * word, word);
    table->extra_bytes = address ? elf_file_loaded(file, address, 1) : NULL;
    if (table->extra_bytes)
        table->extra_size = file->bytes + file->size - table->extra_bytes;
}

/* From Go 1.26 only the module says where the code starts. */
static void read_module(const struct elf_file *file, uint64_t table_address, struct go_table *table)
{
    enum { WORD_IN_TABLE = 2, WORD_IN_MODULE = 22, TABLE_PREFIX_BYTES = 8 };
    size_t word = table->pointer_bytes;
    uint64_t module = find_module(file, table_address, word);
    table->text_start =
        read_pointer(file, table_address + TABLE_PREFIX_BYTES + WORD_IN_TABLE * word, word);
    if (!module)
        return;
    if (!table->text_start)
        table->text_start = read_pointer(file, module + WORD_IN_MODULE * word, word);
    find_extra_data(file, module, table);
}

static bool search_section(const struct elf_file *file, const char *name, struct go_table *table)
{
    GElf_Shdr section;
    if (!gelf_getshdr(elf_file_section(file, name), &section))
        return false;
    const uint8_t *bytes = elf_file_loaded(file, section.sh_addr, section.sh_size);
    struct go_function first;
    for (size_t at = 0; bytes && at < section.sh_size; at += sizeof(uint32_t)) {
        if (go_table_open(table, bytes + at, section.sh_size - at) &&
            go_table_function(table, 0, &first)) {
            read_module(file, section.sh_addr + at, table);
            return table->text_start;
        }
    }
    return false;
}

void go_find_table(const struct elf_file *file, struct go_table *table)
{
    /* The system's linker merges the table of a position-independent program with other data. */
    if (!search_section(file, ".gopclntab", table) &&
        !search_section(file, ".data.rel.ro.gopclntab", table) &&
        !(elf_file_section(file, ".go.buildinfo") && search_section(file, ".data.rel.ro", table)))
        *table = (struct go_table){0};
}

bool go_add_symbols(const struct go_table *table, struct symbol_table *symbols)
{
    struct go_function function;
    for (uint32_t i = 0; i < table->function_count; i++)
        if (go_table_function(table, i, &function))
            vector_push(&symbols->symbols, (struct symbol){
                                               .start = table->text_start + function.start,
                                               .end = table->text_start + function.end,
                                               .name = function.name,
                                               .is_sized = true,
                                           });
    return table->bytes;
}

static void add_recipe(struct rule_cache *cache, struct rule *rule, int target, uint64_t above_sp)
{
    rule_add_recipe(cache, rule, target, &(Dwarf_Op){DW_OP_bregx, REGISTER_SP, above_sp, 0}, 1);
}

static void step_over_frame(struct rule_cache *cache, struct rule *rule, uint64_t frame_size,
                            size_t pointer_bytes)
{
    /* With a link register, a function that has a frame saves that register at its bottom. */
    bool calls_push = REGISTER_RA == REGISTER_PC;
    add_recipe(cache, rule, RECIPE_CFA, frame_size + (calls_push ? pointer_bytes : 0));
    if (calls_push || frame_size)
        add_recipe(cache, rule, REGISTER_RA, calls_push ? frame_size : 0);
}

static enum go_role role_of(const struct go_function *function)
{
    static const char *const schedulers[] = {"^runtime.schedule$", "^runtime.goschedImpl$",
                                             "^runtime.preemptPark$", NULL};
    if (function->switches_stacks)
        return strcmp(function->name, "runtime.morestack") == 0 ? GO_GROWS_STACK
                                                                : GO_SWITCHES_STACKS;
    return patterns_match(schedulers, function->name) ? GO_SCHEDULES : GO_PLAIN;
}

bool go_read_rule(const struct go_table *table, struct rule_cache *cache, struct rule *rule)
{
    /* These start the scheduler's stack or leave it, and work for no goroutine. */
    static const char *const roots[] = {"^runtime.mcall$", "^runtime.clone$", "^gogo$", NULL};
    struct go_function function;
    uint64_t offset = rule->elf_address - table->text_start;
    int32_t frame_size = go_table_find(table, offset, &function)
                             ? go_table_frame_size(table, &function, offset)
                             : -1;
    if (frame_size < 0)
        return false;
    rule->is_root = function.is_root || patterns_match(roots, function.name);
    rule->go_role = role_of(&function);
    if (function.switches_stacks) /* so its frame's size tells nothing */
        rule_add_recipe(cache, rule, RECIPE_CFA, NULL, 0);
    else
        step_over_frame(cache, rule, frame_size, table->pointer_bytes);
    return true;
}
