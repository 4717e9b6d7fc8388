#include "symbolize/elf/namesakes.h"

#include "common/macros.h"
#include "util/table.h"
#include "util/text.h"

/* Link-time optimization merges the units, and numbers their namesakes instead. */
#define PRIVATE_SUFFIX ".lto_priv."

/* The length of a name without what a compiler adds for a part or a clone of the function. */
static size_t stem_length(const char *name)
{
    static const char *const suffixes[] = {".cold", ".part.", ".isra.", ".constprop.",
                                           PRIVATE_SUFFIX};
    const char *dot = strchrnul(name, '.');
    for (size_t i = 0; *dot && i < COUNT_OF(suffixes); i++)
        if (starts_with(dot, suffixes[i]))
            return dot - name;
    return dot - name + strlen(dot);
}

static int by_unit(const void *left, const void *right)
{
    const struct symbol *a = *(const struct symbol *const *)left;
    const struct symbol *b = *(const struct symbol *const *)right;
    return (a->unit > b->unit) - (a->unit < b->unit);
}

/* A mangled name that many units have is as a rule one function, from a header. */
static bool is_of_c(const struct symbol *symbol)
{
    return !starts_with(symbol->name, "_Z") && !starts_with(symbol->name, "_R");
}

static uint32_t *first_link(const struct namesakes *namesakes, const struct symbol_table *table,
                            const struct symbol *symbol)
{
    return &namesakes->links
                .items[hash_bytes(symbol->name, stem_length(symbol->name)) % table->symbols.count];
}

static void make_index(struct namesakes *namesakes, const struct symbol_table *table)
{
    size_t count = table->symbols.count;
    vector_extend(&namesakes->links, 2 * count);
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        if (symbol->is_sized && is_of_c(symbol)) {
            uint32_t *first = first_link(namesakes, table, symbol);
            namesakes->links.items[count + i] = *first;
            *first = i + 1;
        }
    }
}

typedef VECTOR(const struct symbol *) symbol_list;

/* The functions with the symbol's stem, in the order of their units. */
static symbol_list list_alike(const struct namesakes *namesakes, const struct symbol_table *table,
                              const struct symbol *symbol)
{
    symbol_list alike = {0};
    size_t length = stem_length(symbol->name);
    for (uint32_t link = *first_link(namesakes, table, symbol); link;
         link = namesakes->links.items[table->symbols.count + link - 1]) {
        const struct symbol *other = &table->symbols.items[link - 1];
        if (stem_length(other->name) == length && memcmp(other->name, symbol->name, length) == 0)
            vector_push(&alike, other);
    }
    if (alike.count)
        qsort(alike.items, alike.count, sizeof(const struct symbol *), by_unit);
    return alike;
}

/* A global function's cold part is local, and so has a unit, while the function has none. */
static bool may_be_part_of(const struct symbol *part, const struct symbol *whole)
{
    return !whole->unit && part->name[stem_length(part->name)];
}

/* From 1, or 0 if the symbol has none. */
static uint32_t private_number(const struct symbol *symbol)
{
    const char *suffix = symbol->name + stem_length(symbol->name);
    return starts_with(suffix, PRIVATE_SUFFIX)
               ? strtoul(suffix + strlen(PRIVATE_SUFFIX), NULL, 10) + 1
               : 0;
}

/* `strip -g` removes the units, but linkers keep their order. Returns a static function's place
 * among those of its name, from 1, or 0 if it has no namesake or is a part of an unknown one. */
static uint32_t number_by_address(const symbol_list *alike, const struct symbol *symbol)
{
    uint32_t before = 0, after = 0, wholes = 0;
    vector_each (entry, alike) {
        const struct symbol *other = *entry;
        bool is_equal = strcmp(other->name, symbol->name) == 0;
        before += is_equal && other->start < symbol->start;
        after += is_equal && other->start > symbol->start;
        wholes += !other->name[stem_length(other->name)];
    }
    bool is_part = symbol->name[stem_length(symbol->name)];
    bool is_unpaired = is_part && wholes && wholes != before + 1 + after;
    return symbol->is_local && before + after && !is_unpaired ? before + 1 : 0;
}

char *namesakes_unit_name(struct namesakes *namesakes, const struct symbol_table *table,
                          const struct symbol *symbol, const char *binary_name)
{
    if (!is_of_c(symbol) || !(table->units.count || symbol->is_local) || !table->symbols.count)
        return NULL;
    if (!namesakes->links.count)
        make_index(namesakes, table);
    const char *name = symbol->unit ? table->units.items[symbol->unit - 1] : binary_name;
    bool has_namesake = false, is_numbered = false;
    uint32_t ordinal = 1, last_unit = 0, number = private_number(symbol);
    symbol_list alike = list_alike(namesakes, table, symbol);
    vector_each (entry, &alike) {
        const struct symbol *other = *entry;
        is_numbered |= number && private_number(other) && private_number(other) != number &&
                       other->start != symbol->start;
        has_namesake |= other->unit != symbol->unit && other->start != symbol->start &&
                        !may_be_part_of(other, symbol) && !may_be_part_of(symbol, other);
        ordinal += other->unit > last_unit && other->unit < symbol->unit &&
                   strcmp(table->units.items[other->unit - 1], name) == 0;
        last_unit = other->unit;
    }
    if (!is_numbered && !table->units.count) {
        number = number_by_address(&alike, symbol);
        is_numbered = number;
    }
    vector_free(&alike);
    if (is_numbered)
        return xasprintf("%s#%u", binary_name, number);
    if (!has_namesake)
        return NULL;
    return ordinal > 1 ? xasprintf("%s#%u", name, ordinal) : xstrdup(name);
}
