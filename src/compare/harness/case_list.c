#include "compare/harness/case_list.h"

#include "common/macros.h"
#include "util/string_table.h"

#include <stdarg.h>

#define LONGEST_NS 1e17 /* profiles refuse a figure of ten times that */

static void free_case(struct harness_case *item)
{
    free(item->scope);
    free(item->name);
    free(item->function);
    free(item->file);
}

static double usable(double ns)
{
    return ns > 0 && ns < LONGEST_NS ? ns : 0;
}

void harness_add_case(struct harness_cases *cases, struct harness_case result)
{
    char **texts[] = {&result.scope, &result.name, &result.function, &result.file};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ?: xstrdup("");
    result.span.begin = result.span.begin ?: cases->last_end;
    cases->last_end = MAX(cases->last_end, result.span.end);
    result.ns = (struct printed){usable(result.ns.value), usable(result.ns.step)};
    result.elapsed_ns = usable(result.elapsed_ns);
    result.mean_ns = usable(result.mean_ns);
    result.duration_ns = usable(result.duration_ns);
    result.overhead_ns = usable(result.overhead_ns);
    result.repetitions = 1;
    if (*result.name && cases->list.count < MAX_CASES) {
        vector_push(&cases->list, result);
        return;
    }
    if (*result.name)
        harness_fail(cases, "it has more than %d cases", MAX_CASES);
    else
        harness_fail(cases, "one of its results has no name");
    free_case(&result);
}

void harness_add_repetition(struct harness_cases *cases, struct harness_case result)
{
    size_t count = cases->list.count;
    harness_add_case(cases, result);
    if (!count || cases->list.count == count)
        return;
    struct harness_case *next = &cases->list.items[count], *known = next - 1;
    if (strcmp(known->name, next->name) != 0 || strcmp(known->scope, next->scope) != 0)
        return;
    known->repetitions++;
    if (known->ns.value && next->ns.value)
        known->ns.value += (next->ns.value - known->ns.value) / known->repetitions;
    else
        known->ns.value = 0;
    known->ns.step = MAX(known->ns.step, next->ns.step);
    known->elapsed_ns += (next->elapsed_ns - known->elapsed_ns) / known->repetitions;
    known->is_skipped &= next->is_skipped;
    known->span.end = next->span.end;
    free_case(next);
    cases->list.count--;
}

void harness_fail(struct harness_cases *cases, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cases->failure = cases->failure ?: xvasprintf(format, arguments);
    va_end(arguments);
}

/* A case's place among those with the same text, from 1, and how many they are. */
struct rank {
    uint32_t place, count;
};

/* Returns an array by case. */
static struct rank *rank_namesakes(const struct harness_cases *cases, bool within_scope)
{
    size_t count = cases->list.count;
    struct string_table texts = {0};
    struct rank *ranks = XCNEWVEC(struct rank, count);
    uint32_t *ids = XNEWVEC(uint32_t, count), *counts = XCNEWVEC(uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        const struct harness_case *item = &cases->list.items[i];
        char *text = concat(within_scope ? item->scope : "", item->name, NULL);
        ids[i] = string_table_intern(&texts, text, strlen(text));
        ranks[i].place = ++counts[ids[i]];
        free(text);
    }
    for (size_t i = 0; i < count; i++)
        ranks[i].count = counts[ids[i]];
    free(ids);
    free(counts);
    string_table_free(&texts);
    return ranks;
}

void harness_name_cases(struct harness_cases *cases)
{
    struct harness_case *items = cases->list.items;
    struct rank *ranks = rank_namesakes(cases, true);
    for (size_t i = 0; i < cases->list.count; i++)
        if (ranks[i].count > 1)
            replace_text(&items[i].name,
                         xasprintf("%s (%u of %u)", items[i].name, ranks[i].place, ranks[i].count));
    free(ranks);

    ranks = rank_namesakes(cases, false);
    for (size_t i = 0; i < cases->list.count; i++)
        if (ranks[i].count > 1)
            replace_text(&items[i].name, concat(items[i].scope, items[i].name, NULL));
    free(ranks);

    /* A harness may itself have printed one of the names that were made above. */
    ranks = rank_namesakes(cases, false);
    for (size_t i = 0; i < cases->list.count; i++)
        if (ranks[i].count > 1)
            harness_fail(cases, "two of its cases are named %s", items[i].name);
    free(ranks);
}

void harness_cases_free(struct harness_cases *cases)
{
    vector_each (item, &cases->list)
        free_case(item);
    vector_free(&cases->list);
    free(cases->failure);
    *cases = (struct harness_cases){0};
}
