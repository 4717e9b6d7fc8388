#include "symbolize/elf/twins.h"

#include "util/string_table.h"

#include <stdio.h>

enum { MAX_COMPARED = 64 };

/* GNU ld never does. */
static bool linker_may_fold(const struct elf_file *file)
{
    Elf_Data *comment = elf_rawdata(elf_file_section(file, ".comment"), NULL);
    return elf_file_section(file, ".note.gnu.gold-version") ||
           (comment && comment->d_buf &&
            (memmem(comment->d_buf, comment->d_size, "LLD", 3) ||
             memmem(comment->d_buf, comment->d_size, "mold", 4)));
}

static bool is_mangled(const struct symbol *symbol)
{
    return symbol->name[0] == '_' && (symbol->name[1] == 'Z' || symbol->name[1] == 'R');
}

/* A symbol does not say whether it is an alias, as __read is of read. Those are mostly weak, old,
 * hidden behind an underscore or a global name, or the same name with more to it. */
static bool is_twin(const struct symbol *symbol, const struct symbol *other, const char *name,
                    const char *other_name, const struct elf_file *file)
{
    if (!other->is_sized || other->end != symbol->end || strcmp(name, other_name) == 0)
        return false;
    if (is_mangled(symbol) && is_mangled(other))
        return true;
    if (other->is_weak || symbol->is_weak || symbol_is_old_version(other) || other_name[0] == '_' ||
        name[0] == '_')
        return false;
    return linker_may_fold(file) || (symbol->is_local && other->is_local &&
                                     !strstr(name, other_name) && !strstr(other_name, name));
}

void name_add_twins(struct readable_name *name, const struct symbol_table *table,
                    const struct symbol *symbol, const struct elf_file *file)
{
    const struct symbol *first = symbol, *end = table->symbols.items + table->symbols.count;
    while (first > table->symbols.items && first[-1].start == symbol->start)
        first--;
    struct string_table twins = {0};
    struct readable_name other_name;
    for (const struct symbol *other = first;
         other < end && other->start == symbol->start && other < first + MAX_COMPARED; other++) {
        if (other == symbol)
            continue;
        readable_name_of(other->name, &other_name);
        if (is_twin(symbol, other, name->shown.text, other_name.shown.text, file))
            string_table_intern(&twins, other_name.shown.text, other_name.shown.length);
    }
    char count[32];
    snprintf(count, sizeof count, "%zu others", twins.strings.count);
    for (int i = 0; i < 2 && twins.strings.count; i++) {
        struct name *text = i ? &name->full : &name->shown;
        name_append(text, " or ");
        name_append(text, twins.strings.count == 1 ? twins.strings.items[0] : count);
    }
    string_table_free(&twins);
}
