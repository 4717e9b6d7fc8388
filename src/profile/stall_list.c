#include "profile/stall_list.h"

#include "profile/known_values.h"
#include "profile/languages.h"
#include "profile/own_code.h"
#include "profile/thread_states.h"

struct gathered {
    int64_t time_ns;
    uint32_t pid, tid;
    struct stall stall;
    int64_t line_ns, state_ns;
};

enum aspect { OF_FUNCTION, OF_LINE, OF_STATE };

/* A stall's time in one function, one line of a function, or one state. */
struct share {
    uint32_t stall, aspect, id, line;
    int64_t value;
};

static const struct metric *metric_of(const struct profile *profile, enum known_value value)
{
    metrics_each (metric, profile)
        if (known_value_of(profile, metric) == &known_values[value])
            return metric;
    return NULL;
}

const struct metric *stall_metric_of(const struct profile *profile)
{
    return metric_of(profile, VALUE_STALL);
}

static struct gathered key_of(const struct profile *profile, const struct sample *sample)
{
    const struct origin *origin = profile_origin(profile, sample->origin);
    return (struct gathered){sample->time_ns, origin->pid, origin->tid,
                             .stall = {.time_ns = sample->time_ns, .origin = sample->origin}};
}

static void add_share(struct table *shares, struct share key, int64_t value)
{
    ((struct share *)table_at(shares, table_intern(shares, &key)))->value += value;
}

static uint32_t line_in(const struct profile *profile, stack_id stack, function_id function)
{
    while (stack && profile_leaf_frame(profile, stack)->function != function)
        stack = profile_stack(profile, stack)->caller;
    return profile_leaf_frame(profile, stack)->line;
}

/* The caller frees the array. */
static bool *stacks_that_await_gil(const struct profile *profile)
{
    bool *functions = XCNEWVEC(bool, profile->functions.count);
    bool *stacks = XCNEWVEC(bool, profile->stacks.count);
    for (function_id id = 1; id < profile->functions.count; id++)
        functions[id] = any_language_matches(
            awaits_gil, profile_string(profile, profile_function(profile, id)->name));
    for (stack_id id = 1; id < profile->stacks.count; id++)
        stacks[id] = stacks[profile_stack(profile, id)->caller] ||
                     functions[profile_leaf_frame(profile, id)->function];
    free(functions);
    return stacks;
}

static void gather(const struct profile *profile, const struct metric *metric, struct table *stalls,
                   struct table *shares)
{
    uint8_t *owners = owners_of_functions(profile);
    function_id *nearest = nearest_own_functions(profile, owners);
    bool *awaits_gil = stacks_that_await_gil(profile);
    samples_each (sample, metric) {
        struct gathered key = key_of(profile, sample);
        uint32_t id = table_intern(stalls, &key);
        struct stall *stall = &((struct gathered *)table_at(stalls, id))->stall;
        stall->length_ns += sample->value;
        stall->gil_ns += awaits_gil[sample->stack] ? sample->value : 0;
        stall->is_unended |= profile_label(profile, profile_origin(profile, sample->origin)->labels,
                                           TURN_LABEL) != 0;
        function_id function = nearest[sample->stack];
        uint32_t line = line_in(profile, sample->stack, function);
        add_share(shares, (struct share){id, OF_FUNCTION, function, 0, 0}, sample->value);
        add_share(shares, (struct share){id, OF_LINE, function, line, 0}, sample->value);
        add_share(shares,
                  (struct share){id, OF_STATE, thread_state_of(profile, sample->origin), 0, 0},
                  sample->value);
    }
    free(awaits_gil);
    free(nearest);
    free(owners);
}

/* The function must have been chosen before the line. */
static void choose_largest(struct table *stalls, const struct table *shares, enum aspect aspect)
{
    for (uint32_t i = 0; i < shares->count; i++) {
        const struct share *share = table_at(shares, i);
        struct gathered *gathered = table_at(stalls, share->stall);
        struct stall *stall = &gathered->stall;
        if (share->aspect != aspect)
            continue;
        if (aspect == OF_FUNCTION && share->value > stall->function_ns) {
            stall->function = share->id;
            stall->function_ns = share->value;
        } else if (aspect == OF_LINE && share->id == stall->function &&
                   share->value > gathered->line_ns) {
            stall->line = share->line;
            gathered->line_ns = share->value;
        } else if (aspect == OF_STATE && share->value > gathered->state_ns) {
            stall->state = share->id;
            gathered->state_ns = share->value;
        }
    }
}

static int longest_first(const void *a, const void *b)
{
    const struct stall *left = a, *right = b;
    if (left->length_ns != right->length_ns)
        return left->length_ns > right->length_ns ? -1 : 1;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

stall_list stall_list_of(const struct profile *profile)
{
    stall_list list = {0};
    const struct metric *metric = stall_metric_of(profile);
    if (!metric || !profile->duration_ns)
        return list;
    struct table stalls = TABLE_MAP(struct gathered, stall),
                 shares = TABLE_MAP(struct share, value);
    gather(profile, metric, &stalls, &shares);
    for (enum aspect aspect = OF_FUNCTION; aspect <= OF_STATE; aspect++)
        choose_largest(&stalls, &shares, aspect);
    const struct metric *counts = metric_of(profile, VALUE_STALLS);
    for (uint32_t i = 0; counts && i < counts->samples.count; i++) {
        struct gathered key = key_of(profile, metric_sample(counts, i));
        struct gathered *gathered = table_find(&stalls, &key);
        if (gathered)
            gathered->stall.count += metric_sample(counts, i)->value;
    }
    for (uint32_t i = 0; i < stalls.count; i++) {
        struct stall stall = ((struct gathered *)table_at(&stalls, i))->stall;
        stall.count = stall.count ?: 1; /* a filter may have taken the sample that counts it */
        if (stall.length_ns)
            vector_push(&list, stall);
    }
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, longest_first);
    table_clear(&stalls);
    table_clear(&shares);
    return list;
}
