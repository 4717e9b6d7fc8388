#include "profile/function_table.h"

#include "profile/names.h"
#include "profile/stack_sums.h"
#include "util/text.h"

struct group {
    string_id name;
    uint32_t module_name;
    function_id first;
};

static const char *module_name(const struct profile *profile, function_id function)
{
    module_id module = profile_function(profile, function)->module;
    return lbasename(profile_string(profile, profile_module(profile, module)->path));
}

/* For each function, the first that shares its row. */
static function_id *group_functions(const struct profile *profile)
{
    function_id *firsts = XNEWVEC(function_id, profile->functions.count);
    struct table groups = TABLE_MAP(struct group, first);
    struct string_table modules = {0};
    for (function_id id = 0; id < profile->functions.count; id++) {
        const char *module = module_name(profile, id);
        struct group group = {profile_function(profile, id)->name,
                              string_table_intern(&modules, module, strlen(module)), id};
        firsts[id] = ((struct group *)table_at(&groups, table_intern(&groups, &group)))->first;
    }
    table_clear(&groups);
    string_table_free(&modules);
    return firsts;
}

static int compare_by_total(const void *a, const void *b)
{
    const struct function_row *left = a, *right = b;
    if (left->total != right->total)
        return left->total > right->total ? -1 : 1;
    int order = strcmp(left->name, right->name);
    return order ? order : strcmp(left->module, right->module);
}

static int compare_by_self(const void *a, const void *b)
{
    const struct function_row *left = a, *right = b;
    if (left->self != right->self)
        return left->self > right->self ? -1 : 1;
    return compare_by_total(a, b);
}

/* The function whose row a stack adds to, or UINT32_MAX. */
static function_id subject_of(const struct profile *profile, stack_id stack, const bool *chosen,
                              enum relation relation)
{
    function_id callee = profile_leaf_frame(profile, stack)->function;
    if (relation == RELATION_ITSELF)
        return !chosen || chosen[callee] ? callee : UINT32_MAX;
    stack_id above = profile_stack(profile, stack)->caller;
    function_id caller = profile_leaf_frame(profile, above)->function;
    if (!above || !chosen[relation == RELATION_CALLERS ? callee : caller])
        return UINT32_MAX;
    return relation == RELATION_CALLERS ? caller : callee;
}

/* If chosen is NULL, every function is. */
static struct function_table sum_rows(const struct profile *profile, const struct metric *metric,
                                      const bool *chosen, enum relation relation, bool by_total)
{
    uint32_t no_row = profile->functions.count;
    function_id *firsts = group_functions(profile);
    uint32_t *keys = XNEWVEC(uint32_t, profile->stacks.count);
    for (stack_id stack = 0; stack < profile->stacks.count; stack++) {
        function_id subject = subject_of(profile, stack, chosen, relation);
        keys[stack] = subject == UINT32_MAX ? no_row : firsts[subject];
    }
    struct stack_sum *sums = stack_sums_new(profile, metric);
    struct tally *tallies = stack_sums_by_key(profile, sums, keys, no_row + 1);
    if (!chosen) { /* samples without a stack are those of the unknown function */
        tallies[0].self += sums[0].self;
        tallies[0].total += sums[0].self;
    }

    struct function_table table = {.total = sums[0].total};
    for (function_id id = 0; id < no_row; id++)
        if (tallies[id].total)
            vector_push(
                &table.rows,
                (struct function_row){name_of_string(profile, profile_function(profile, id)->name),
                                      text_printable(module_name(profile, id)), id,
                                      tallies[id].self, tallies[id].total});
    if (table.rows.count)
        qsort(table.rows.items, table.rows.count, sizeof *table.rows.items,
              by_total ? compare_by_total : compare_by_self);
    free(firsts);
    free(keys);
    free(sums);
    free(tallies);
    return table;
}

struct function_table function_table_of(const struct profile *profile, const struct metric *metric,
                                        bool by_total)
{
    return sum_rows(profile, metric, NULL, RELATION_ITSELF, by_total);
}

struct function_table function_table_around(const struct profile *profile,
                                            const struct metric *metric, const bool *chosen,
                                            enum relation relation)
{
    return sum_rows(profile, metric, chosen, relation, true);
}

void function_table_free(struct function_table *table)
{
    vector_each (row, &table->rows) {
        free(row->name);
        free(row->module);
    }
    vector_free(&table->rows);
}
