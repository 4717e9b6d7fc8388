#include "profile/function_table.h"

#include "profile/names.h"
#include "profile/own_view.h"
#include "profile/stack_sums.h"
#include "util/text.h"

static const char *module_name(const struct profile *profile, function_id function)
{
    module_id module = profile_function(profile, function)->module;
    return lbasename(profile_string(profile, profile_module(profile, module)->path));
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
    /* Nobody can fix memory that has no stack, so it must not push a leak down the table. */
    int order = name_is_untracked(left->name) - name_is_untracked(right->name);
    if (order && left->self && right->self)
        return order;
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

struct spending {
    uint32_t key;
    string_id callee;
    int64_t value;
};

/* For each key, the label SPENT_IN_LABEL that has most of its self value. */
static struct spending *find_main_callees(const struct profile *profile,
                                          const struct metric *metric, const uint32_t *keys,
                                          uint32_t key_count)
{
    string_id *callees = XNEWVEC(string_id, profile->origins.count);
    for (origin_id id = 0; id < profile->origins.count; id++)
        callees[id] = profile_label(profile, profile_origin(profile, id)->labels, SPENT_IN_LABEL);
    struct table sums = TABLE_MAP(struct spending, value);
    struct spending *most = XCNEWVEC(struct spending, key_count);
    samples_each (sample, metric) {
        if (!callees[sample->origin])
            continue;
        struct spending key = {keys[sample->stack], callees[sample->origin], 0};
        struct spending *sum = table_at(&sums, table_intern(&sums, &key));
        sum->value += sample->value;
        if (sum->value > most[key.key].value)
            most[key.key] = *sum;
    }
    table_clear(&sums);
    free(callees);
    return most;
}

/* If chosen is NULL, every function is. */
static struct function_table sum_rows(const struct profile *profile, const struct metric *metric,
                                      const bool *chosen, enum relation relation, bool by_total)
{
    uint32_t no_row = profile->functions.count;
    struct identity *identities = identities_of(profile, BESIDE_LIBRARY, NULL);
    uint32_t *keys = XNEWVEC(uint32_t, profile->stacks.count);
    for (stack_id stack = 0; stack < profile->stacks.count; stack++) {
        function_id subject = subject_of(profile, stack, chosen, relation);
        keys[stack] = subject == UINT32_MAX ? no_row : identities[subject].first;
    }
    struct stack_sum *sums = stack_sums_new(profile, metric);
    struct tally *tallies = stack_sums_by_key(profile, sums, keys, no_row + 1);
    if (!chosen) { /* samples without a stack are those of the unknown function */
        tallies[0].self += sums[0].self;
        tallies[0].total += sums[0].self;
    }

    struct spending *most = find_main_callees(profile, metric, keys, no_row + 1);
    struct function_table table = {.total = sums[0].total};
    for (function_id id = 0; id < no_row; id++)
        if (tallies[id].total)
            vector_push(&table.rows,
                        (struct function_row){
                            name_of_function(profile, identities, id),
                            text_printable(module_name(profile, id)), id, tallies[id].self,
                            tallies[id].total,
                            most[id].callee ? name_of_string(profile, most[id].callee) : NULL,
                            most[id].value});
    if (table.rows.count)
        qsort(table.rows.items, table.rows.count, sizeof *table.rows.items,
              by_total ? compare_by_total : compare_by_self);
    free(identities);
    free(most);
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
        free(row->mostly_in);
    }
    vector_free(&table->rows);
}
