#include "symbolize/elf/symbol_table.h"

#include "common/macros.h"
#include "symbolize/search.h"

static Elf_Data *section_of_type(const struct elf_file *file, uint32_t type,
                                 struct section *section)
{
    *section = (struct section){0};
    while (elf_file_next_section(file, section))
        if (section->header.sh_type == type)
            return elf_getdata(section->handle, NULL);
    return NULL;
}

/* The end of the symbol's section if the symbol lies in code, else 0. */
static uint64_t code_section_end(const struct elf_file *file, const GElf_Sym *entry)
{
    int type = GELF_ST_TYPE(entry->st_info);
    GElf_Shdr section;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        entry->st_shndx == SHN_UNDEF ||
        !gelf_getshdr(elf_getscn(file->elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) || entry->st_value - section.sh_addr >= section.sh_size)
        return 0;
    return section.sh_addr + section.sh_size;
}

/* Arm's mapping symbols, and assembler and annobin labels, name no function. */
static bool is_marker(const GElf_Sym *entry, const char *name)
{
    return GELF_ST_TYPE(entry->st_info) == STT_NOTYPE && (name[0] == '$' || name[0] == '.');
}

static bool is_old_version(const char *name, Elf_Data *versions, int index)
{
    GElf_Versym version;
    if (gelf_getversym(versions, index, &version))
        return version & VERSION_HIDDEN;
    const char *at = strchr(name, '@');
    return at && at[1] != '@';
}

bool symbol_table_add(struct symbol_table *table, const struct elf_file *file, uint32_t type)
{
    struct section section, unused;
    Elf_Data *entries = section_of_type(file, type, &section);
    if (!entries)
        return false;
    Elf_Data *versions = type == SHT_DYNSYM ? section_of_type(file, SHT_GNU_versym, &unused) : NULL;
    GElf_Sym entry;
    for (int i = 1; gelf_getsym(entries, i, &entry); i++) {
        uint64_t section_end = code_section_end(file, &entry);
        const char *name =
            section_end ? elf_strptr(file->elf, section.header.sh_link, entry.st_name) : NULL;
        if (!name || !*name || is_marker(&entry, name))
            continue;
        vector_push(&table->symbols,
                    (struct symbol){
                        .start = entry.st_value,
                        .end = entry.st_size ? entry.st_value + entry.st_size : section_end,
                        .name = name,
                        .is_sized = entry.st_size != 0,
                        .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
                        .is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
                        .is_old_version = is_old_version(name, versions, i),
                    });
    }
    return true;
}

static int by_start(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void symbol_table_sort(struct symbol_table *table)
{
    struct symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    if (!count)
        return;
    qsort(symbols, count, sizeof *symbols, by_start);
    uint64_t reach = 0, sized_reach = 0;
    for (size_t first = 0, next; first < count; first = next) {
        for (next = first; next < count && symbols[next].start == symbols[first].start; next++)
            if (symbols[next].is_sized)
                sized_reach = MAX(sized_reach, symbols[next].end);
        for (struct symbol *symbol = symbols + first; symbol < symbols + next; symbol++) {
            if (!symbol->is_sized && next < count)
                symbol->end = MIN(symbol->end, symbols[next].start);
            /* A label inside a function does not outlast it. */
            if (!symbol->is_sized && sized_reach > symbol->start)
                symbol->end = MIN(symbol->end, sized_reach);
            symbol->reach = reach = MAX(reach, symbol->end);
        }
    }
}

void symbol_table_free(struct symbol_table *table)
{
    vector_free(&table->symbols);
}

/* Lower is better: `read` before `__read`, `free` before `cfree`, `raise` before `gsignal`. */
static uint64_t obscurity(const struct symbol *symbol)
{
    uint64_t underscores = MIN(strspn(symbol->name, "_"), 3);
    uint64_t rank =
        symbol->is_local << 4 | symbol->is_old_version << 3 | underscores << 1 | symbol->is_weak;
    return rank << 32 | strcspn(symbol->name, "@");
}

static bool is_better(const struct symbol *symbol, const struct symbol *best)
{
    if (symbol->is_sized != best->is_sized)
        return symbol->is_sized;
    if (symbol->start != best->start)
        return symbol->start > best->start;
    uint64_t own = obscurity(symbol), other = obscurity(best);
    return own != other ? own < other : strcmp(symbol->name, best->name) < 0;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t elf_address)
{
    const struct symbol *symbols = table->symbols.items, *best = NULL;
    size_t index = COUNT_UP_TO(&table->symbols, start, elf_address);
    while (index-- > 0 && symbols[index].reach > elf_address) {
        const struct symbol *symbol = &symbols[index];
        if (best && best->is_sized && symbol->start < best->start)
            break;
        if (symbol->end > elf_address && (!best || is_better(symbol, best)))
            best = symbol;
    }
    return best;
}

const char *symbol_table_public_name(const struct symbol_table *table, const char *name)
{
    for (size_t i = 0; i < table->symbols.count; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        if (strcmp(symbol->name, name) != 0)
            continue;
        const struct symbol *alias = symbol_table_find(table, symbol->start);
        return alias && alias->start == symbol->start && !alias->is_local ? alias->name : name;
    }
    return name;
}
