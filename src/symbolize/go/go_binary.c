#include "symbolize/go/go_binary.h"

#include "common/macros.h"
#include "registers.h"
#include "symbolize/go/go_table.h"

#include <dwarf.h>

enum { MAX_TEXT_PADDING = 64 };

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

bool go_has_table(const struct elf_file *file)
{
    return open_table(file, &(struct go_table){0});
}

bool go_add_symbols(const struct elf_file *file, struct symbol_table *symbols)
{
    struct go_table table;
    if (!open_table(file, &table))
        return false;
    struct go_function function;
    for (uint32_t i = 0; i < table.function_count; i++)
        if (go_table_function(&table, i, &function))
            vector_push(&symbols->symbols, (struct symbol){
                                               .start = table.text_start + function.start,
                                               .end = table.text_start + function.end,
                                               .name = function.name,
                                               .is_sized = true,
                                           });
    return true;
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

/* What lies above a function that switches stacks is not its caller. Some start the scheduler's
 * own stack; for the others, a recipe that cannot be evaluated cuts the stack short. */
static void end_stack(struct rule_cache *cache, struct rule *rule, const char *name)
{
    static const char *const roots[] = {"runtime.systemstack", "runtime.mcall", "runtime.morestack",
                                        "runtime.clone"};
    rule_add_recipe(cache, rule, RECIPE_CFA, NULL, 0);
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        rule->is_root |= strcmp(name, roots[i]) == 0;
}

bool go_read_rule(const struct elf_file *file, bool has_debug_frame, struct rule_cache *cache,
                  struct rule *rule)
{
    struct go_table table;
    struct go_function function;
    if (!open_table(file, &table))
        return false;
    uint64_t offset = rule->elf_address - table.text_start;
    int32_t frame_size = go_table_find(&table, offset, &function)
                             ? go_table_frame_size(&table, &function, offset)
                             : -1;
    if (frame_size < 0)
        return false;
    if (function.switches_stacks && !function.is_root) {
        end_stack(cache, rule, function.name);
    } else if (!has_debug_frame) {
        step_over_frame(cache, rule, frame_size, table.pointer_bytes);
        rule->is_root = function.is_root;
    }
    return rule->recipe_count;
}
