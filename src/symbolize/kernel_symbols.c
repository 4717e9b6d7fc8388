#include "symbolize/kernel_symbols.h"

#include "symbolize/search.h"
#include "wire/records.h"

/* kallsyms has no sizes, and code that was loaded later must not get a distant neighbour's name. */
enum { MAX_FUNCTION_BYTES = 64 << 10 };

static uint32_t add_name(struct kernel_symbols *symbols, const char *name, size_t length)
{
    size_t start = symbols->names.count;
    vector_extend(&symbols->names, start + length + 1);
    memcpy(symbols->names.items + start, name, length);
    return start;
}

/* Lower is better. A system call has a wrapper for 32-bit programs, often at the same address. */
static size_t obscurity(const struct kernel_symbols *symbols, const struct kernel_symbol *symbol)
{
    const char *name = kernel_symbols_name(symbols, symbol->name);
    return !symbol->name ? 100 : strncmp(name, "__ia32_", 7) == 0 ? 99 : strspn(name, "_");
}

static int by_start_with_best_last(const void *left, const void *right, void *symbols)
{
    const struct kernel_symbol *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    size_t first = obscurity(symbols, a), second = obscurity(symbols, b);
    return (first < second) - (first > second);
}

void kernel_symbols_read(struct kernel_symbols *symbols, FILE *kallsyms)
{
    *symbols = (struct kernel_symbols){0};
    add_name(symbols, "[kernel]", strlen("[kernel]"));
    char line[1024], *rest;
    while (fgets(line, sizeof line, kallsyms) && symbols->names.count < MAX_FUNCTION_ID) {
        struct kernel_symbol symbol = {strtoull(line, &rest, 16), 0};
        if (!symbol.start || strlen(rest) < 4)
            continue;
        const char *name = rest + 3;
        /* Without the compiler's endings, such as .isra.0 and .cold. */
        size_t length = strcspn(name, ". \t\n");
        if (strchr("tTwW", rest[1]) && length && strcmp(name, "_etext\n") != 0)
            symbol.name = add_name(symbols, name, length);
        vector_push(&symbols->list, symbol);
    }
    if (symbols->list.count)
        qsort_r(symbols->list.items, symbols->list.count, sizeof *symbols->list.items,
                by_start_with_best_last, symbols);
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    vector_free(&symbols->list);
    vector_free(&symbols->names);
}

uint32_t kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address)
{
    size_t count = COUNT_UP_TO(&symbols->list, start, address);
    const struct kernel_symbol *symbol = count ? &symbols->list.items[count - 1] : NULL;
    return symbol && address - symbol->start < MAX_FUNCTION_BYTES ? symbol->name : 0;
}
