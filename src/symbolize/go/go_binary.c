#include "symbolize/go/go_binary.h"

#include "common/macros.h"
#include "registers.h"
#include "symbolize/binary.h"
#include "symbolize/dwarf/sections.h"
#include "symbolize/go/go_table.h"

#include <dwarf.h>

enum { MAX_TEXT_PADDING = 64 };

struct request {
    struct binary *binary;
    uint64_t elf_address;
};

static bool open_table(const struct elf_file *file, struct go_table *table)
{
    GElf_Shdr section, text;
    if (!gelf_getshdr(elf_file_section(file, ".gopclntab")
                          ?: elf_file_section(file, ".data.rel.ro.gopclntab"),
                      &section))
        return false;
    const uint8_t *bytes = elf_file_loaded(file, section.sh_addr, section.sh_size);
    if (!bytes || !go_table_open(table, bytes, section.sh_size))
        return false;
    /* A relocation may be left to fill it in. If no C code shares the section, that will do. */
    if (!table->text_start && gelf_getshdr(elf_file_section(file, ".text"), &text) &&
        text.sh_size - table->text_size < MAX_TEXT_PADDING)
        table->text_start = text.sh_addr;
    return table->text_start != 0;
}

static void add_symbols(struct binary *binary, const struct go_table *table)
{
    binary_symbols(binary);
    if (binary->lists_local_symbols)
        return;
    binary->lists_local_symbols = true;
    struct go_function function;
    for (uint32_t i = 0; i < table->function_count; i++)
        if (go_table_function(table, i, &function))
            vector_push(&binary->symbols.symbols,
                        (struct symbol){.start = table->text_start + function.start,
                                        .end = table->text_start + function.end,
                                        .name = function.name,
                                        .is_sized = true});
    symbol_table_sort(&binary->symbols);
}

static void add_recipe(struct rule_cache *cache, struct rule *rule, int target, uint64_t above_sp)
{
    vector_push(&cache->recipes, (struct recipe){target, 1, cache->ops.count});
    vector_push(&cache->ops, (Dwarf_Op){DW_OP_bregx, REGISTER_SP, above_sp, 0});
    rule->recipe_count++;
}

static void add_rule(struct rule_cache *cache, uint64_t elf_address, uint64_t frame_size,
                     bool is_root)
{
    /* With a link register, a function that has a frame saves that register at its bottom. */
    bool calls_push = REGISTER_RA == REGISTER_PC;
    struct rule rule = {elf_address, cache->recipes.count, .is_root = is_root};
    add_recipe(cache, &rule, RECIPE_CFA, frame_size + (calls_push ? sizeof(uint64_t) : 0));
    if (calls_push || frame_size)
        add_recipe(cache, &rule, REGISTER_RA, calls_push ? frame_size : 0);
    table_intern(&cache->rules, &rule);
}

/* What lies above such a function is not its caller. Some start the scheduler's own stack; for
 * the others, a rule that cannot be evaluated cuts the stack short. */
static void add_ending_rule(struct rule_cache *cache, uint64_t elf_address, const char *name)
{
    static const char *const roots[] = {"runtime.systemstack", "runtime.mcall", "runtime.morestack",
                                        "runtime.clone"};
    struct rule rule = {elf_address, cache->recipes.count, .recipe_count = 1};
    vector_push(&cache->recipes, (struct recipe){.target = RECIPE_CFA});
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        rule.is_root |= strcmp(name, roots[i]) == 0;
    table_intern(&cache->rules, &rule);
}

static void prepare(void *argument)
{
    const struct request *request = argument;
    struct binary *binary = request->binary;
    struct go_table table;
    struct go_function function;
    if (!open_table(&binary->file, &table))
        return;
    add_symbols(binary, &table);
    uint64_t offset = request->elf_address - table.text_start;
    int32_t frame_size = go_table_find(&table, offset, &function)
                             ? go_table_frame_size(&table, &function, offset)
                             : -1;
    if (frame_size >= 0 && function.switches_stacks && !function.is_root)
        add_ending_rule(&binary->rules, request->elf_address, function.name);
    else if (frame_size >= 0 && !has_dwarf_section(binary_dwarf_file(binary), "frame"))
        add_rule(&binary->rules, request->elf_address, frame_size, function.is_root);
}

void go_binary_prepare(struct binary *binary, uint64_t elf_address)
{
    if (!table_find(&binary->rules.rules, &elf_address))
        binary_read(binary, prepare, &(struct request){binary, elf_address});
}
