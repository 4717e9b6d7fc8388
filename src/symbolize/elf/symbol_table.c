#include "symbolize/elf/symbol_table.h"

#include "common/macros.h"
#include "symbolize/search.h"

struct known_section {
    size_t index;
    GElf_Shdr header;
};

static Elf_Data *section_of_type(const struct elf_file *file, uint32_t type,
                                 struct section *section)
{
    *section = (struct section){0};
    while (elf_file_next_section(file, section))
        if (section->header.sh_type == type)
            return elf_getdata(section->handle, NULL);
    return NULL;
}

/* The end of the symbol's section if the symbol lies in code, else 0. last is the section of the
 * symbol before, which is mostly the same. */
static uint64_t code_section_end(const struct elf_file *file, const GElf_Sym *entry,
                                 struct known_section *last)
{
    int type = GELF_ST_TYPE(entry->st_info);
    const GElf_Shdr *section = &last->header;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        entry->st_shndx == SHN_UNDEF)
        return 0;
    if (entry->st_shndx != last->index &&
        !gelf_getshdr(elf_getscn(file->elf, entry->st_shndx), &last->header))
        last->header = (GElf_Shdr){0};
    last->index = entry->st_shndx;
    if (!(section->sh_flags & SHF_EXECINSTR) ||
        entry->st_value - section->sh_addr >= section->sh_size)
        return 0;
    return section->sh_addr + section->sh_size;
}

/* Arm's mapping symbols, and assembler and annobin labels, name no function. */
static bool is_marker(const GElf_Sym *entry, const char *name)
{
    return GELF_ST_TYPE(entry->st_info) == STT_NOTYPE && (name[0] == '$' || name[0] == '.');
}

bool symbol_is_old_version(const struct symbol *symbol)
{
    const char *at = strchr(symbol->name, '@');
    return symbol->has_hidden_version || (at && at[1] != '@');
}

/* A file's symbol precedes its local ones. Hidden ones and the linker's follow an empty name. */
static uint32_t add_unit(struct symbol_table *table, const char *name)
{
    if (!name || !*name)
        return 0;
    vector_push(&table->units, name);
    return table->units.count;
}

/* Names are not read here: most of their pages are never needed. */
bool symbol_table_add(struct symbol_table *table, const struct elf_file *file, uint32_t type)
{
    struct section section, unused;
    Elf_Data *entries = section_of_type(file, type, &section);
    if (!entries)
        return false;
    Elf_Data *versions = type == SHT_DYNSYM ? section_of_type(file, SHT_GNU_versym, &unused) : NULL;
    GElf_Sym entry;
    struct known_section last = {0};
    uint32_t unit = 0;
    for (int i = 1; gelf_getsym(entries, i, &entry); i++) {
        if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
            unit = add_unit(table, elf_strptr(file->elf, section.header.sh_link, entry.st_name));
        uint64_t section_end = code_section_end(file, &entry, &last);
        const char *name =
            section_end ? elf_strptr(file->elf, section.header.sh_link, entry.st_name) : NULL;
        if (!name || !entry.st_name || is_marker(&entry, name))
            continue;
        GElf_Versym version = 0;
        if (versions)
            gelf_getversym(versions, i, &version);
        vector_push(&table->symbols,
                    (struct symbol){
                        .start = entry.st_value,
                        .end = entry.st_size ? entry.st_value + entry.st_size : section_end,
                        .name = name,
                        .unit = GELF_ST_BIND(entry.st_info) == STB_LOCAL ? unit : 0,
                        .is_sized = entry.st_size != 0,
                        .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
                        .is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
                        .has_hidden_version = version & VERSION_HIDDEN,
                    });
    }
    return true;
}

/* A radix sort, since qsort took longer than all the rest of naming a compiler's functions. */
static void sort_by_start(struct symbol *symbols, size_t count)
{
    enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
    /* Only indexes are sorted, since fresh memory costs more than the passes do. */
    uint32_t *memory = XNEWVEC(uint32_t, 2 * count), *order = memory, *sorted = memory + count;
    uint64_t differing_bits = 0;
    for (size_t i = 0; i < count; i++) {
        order[i] = i;
        differing_bits |= symbols[i].start ^ symbols[0].start;
    }
    for (int shift = 0; shift < 64 && differing_bits >> shift; shift += DIGIT_BITS) {
        size_t places[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            places[(symbols[i].start >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            sorted[places[(symbols[order[i]].start >> shift) % DIGITS]++] = order[i];
        uint32_t *spent = order;
        order = sorted;
        sorted = spent;
    }
    /* Each cycle of the permutation is rotated in place. */
    for (size_t first = 0; first < count; first++) {
        struct symbol moved = symbols[first];
        size_t to = first;
        for (size_t from; (from = order[to]) != first; to = from) {
            symbols[to] = symbols[from];
            order[to] = to;
        }
        symbols[to] = moved;
        order[to] = to;
    }
    free(memory);
}

void symbol_table_sort(struct symbol_table *table)
{
    struct symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    if (!count)
        return;
    sort_by_start(symbols, count);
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
    vector_free(&table->units);
}

/* Lower is better: `read` before `__read`, `free` before `cfree`, `raise` before `gsignal`. */
static uint64_t obscurity(const struct symbol *symbol)
{
    uint64_t underscores = MIN(strspn(symbol->name, "_"), 3);
    uint64_t rank = symbol->is_local << 4 | symbol_is_old_version(symbol) << 3 | underscores << 1 |
                    symbol->is_weak;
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
