#include "symbolize/elf/namesakes.h"

#include "common/macros.h"
#include "util/text.h"

/* Link-time optimization merges the units, and numbers their namesakes instead. */
#define PRIVATE_SUFFIX ".lto_priv."

/* The length of a name without what a compiler adds for a part or a clone of the function. */
static size_t stem_length(const char *name)
{
    static const char *const suffixes[] = {".cold", ".part.", ".isra.", ".constprop.",
                                           PRIVATE_SUFFIX};
    const char *dot = strchrnul(name, '.');
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (starts_with(dot, suffixes[i]))
            return dot - name;
    return strlen(name);
}

static int compare_stems(const struct symbol *a, const struct symbol *b)
{
    size_t left = stem_length(a->name), right = stem_length(b->name);
    return memcmp(a->name, b->name, MIN(left, right)) ?: (left > right) - (left < right);
}

static int by_stem_and_unit(const void *left, const void *right)
{
    const struct symbol *a = *(const struct symbol *const *)left;
    const struct symbol *b = *(const struct symbol *const *)right;
    return compare_stems(a, b) ?: (a->unit > b->unit) - (a->unit < b->unit);
}

/* A mangled name that many units have is as a rule one function, from a header. */
static bool is_of_c(const struct symbol *symbol)
{
    return !starts_with(symbol->name, "_Z") && !starts_with(symbol->name, "_R");
}

static void make_index(struct namesakes *namesakes, const struct symbol_table *table)
{
    namesakes->is_made = true;
    vector_each (symbol, &table->symbols)
        if (table->units.count && symbol->is_sized && is_of_c(symbol))
            vector_push(&namesakes->by_name, symbol);
    if (namesakes->by_name.count)
        qsort(namesakes->by_name.items, namesakes->by_name.count, sizeof(const struct symbol *),
              by_stem_and_unit);
}

static size_t find_first(const struct namesakes *namesakes, const struct symbol *symbol)
{
    size_t low = 0, high = namesakes->by_name.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_stems(namesakes->by_name.items[middle], symbol) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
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

char *namesakes_unit_name(struct namesakes *namesakes, const struct symbol_table *table,
                          const struct symbol *symbol, const char *binary_name)
{
    if (!is_of_c(symbol))
        return NULL;
    if (!namesakes->is_made)
        make_index(namesakes, table);
    const char *name = symbol->unit ? table->units.items[symbol->unit - 1] : binary_name;
    bool has_namesake = false;
    uint32_t ordinal = 1, last_unit = 0, number = private_number(symbol);
    for (size_t i = find_first(namesakes, symbol);
         i < namesakes->by_name.count && !compare_stems(namesakes->by_name.items[i], symbol); i++) {
        const struct symbol *other = namesakes->by_name.items[i];
        if (number && private_number(other) && private_number(other) != number &&
            other->start != symbol->start)
            return xasprintf("%s#%u", binary_name, number);
        has_namesake |= other->unit != symbol->unit && other->start != symbol->start &&
                        !may_be_part_of(other, symbol) && !may_be_part_of(symbol, other);
        ordinal += other->unit > last_unit && other->unit < symbol->unit &&
                   strcmp(table->units.items[other->unit - 1], name) == 0;
        last_unit = other->unit;
    }
    if (!has_namesake)
        return NULL;
    return ordinal > 1 ? xasprintf("%s#%u", name, ordinal) : xstrdup(name);
}
