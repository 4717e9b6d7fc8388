#include "compare/harness/case_labels.h"

#include "common/macros.h"
#include "compare/harness/harness.h"
#include "util/text.h"

#include <ctype.h>

/* Go calls a case once to look for parts of it, even if it then runs none. */
#define LEAST_UNPRINTED_SHARE 0.25 /* of the time of a printed case */
#define LEAST_UNPRINTED_NS (5 * NS_PER_MS)

/* The cases that one function runs. */
struct family {
    const struct harness_case *first;
    VECTOR(uint32_t) members;
    bool is_found; /* in the profile */
};

struct labelling {
    const struct harness_cases *cases;
    struct family *families; /* at 0, the cases whose function is not known */
    size_t family_count;
    uint32_t *stack_families;
    bool *is_own_code; /* by stack; see case_periods_from_order */
    struct case_period *periods;
};

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool has_word(const char *name, const char *word)
{
    for (const char *at = name; *word && (at = strstr(at, word)); at++)
        if ((at == name || !is_word_byte(at[-1])) && !is_word_byte(at[strlen(word)]))
            return true;
    return false;
}

static uint32_t family_of(const struct labelling *labelling, const struct profile *profile,
                          function_id id)
{
    const struct function *function = profile_function(profile, id);
    for (uint32_t family = 1; family < labelling->family_count; family++) {
        const struct harness_case *item = labelling->families[family].first;
        if (has_word(profile_string(profile, function->name), item->function) &&
            strstr(profile_string(profile, function->file), item->file))
            return family;
    }
    return 0;
}

static void find_families(struct labelling *labelling, const struct profile *profile)
{
    const struct harness_cases *cases = labelling->cases;
    struct string_table keys = {0};
    uint32_t *case_families = XNEWVEC(uint32_t, cases->list.count);
    for (size_t i = 0; i < cases->list.count; i++) {
        const struct harness_case *item = &cases->list.items[i];
        char *key = concat(item->function, "\n", item->file, NULL);
        case_families[i] = string_table_intern(&keys, key, strlen(key)) + 1;
        labelling->families[case_families[i]].first = item;
        free(key);
    }
    labelling->family_count = keys.strings.count + 1;

    uint32_t *function_families = XCNEWVEC(uint32_t, profile->functions.count);
    for (function_id id = 1; id < profile->functions.count; id++) {
        function_families[id] = family_of(labelling, profile, id);
        labelling->families[function_families[id]].is_found = true;
    }
    /* The outermost counts, since one case's function may call another's. */
    for (stack_id id = 1; id < profile->stacks.count; id++)
        labelling->stack_families[id] =
            labelling->stack_families[profile_stack(profile, id)->caller]
                ?: function_families[profile_leaf_frame(profile, id)->function];
    for (uint32_t i = 0; i < cases->list.count; i++) {
        struct family *family = &labelling->families[case_families[i]];
        if (!cases->list.items[i].is_skipped)
            vector_push(&(family->is_found ? family : labelling->families)->members, i);
    }
    free(case_families);
    free(function_families);
    string_table_free(&keys);
}

/* Returns the case's place in the list, or -1. */
static int case_of(const struct labelling *labelling, const struct sample *sample)
{
    const struct family *family = &labelling->families[labelling->stack_families[sample->stack]];
    bool is_only_case = labelling->cases->list.count == 1 && !labelling->periods[0].to_ns;
    if (family->members.count == 1 && (family != labelling->families || is_only_case))
        return (int)family->members.items[0];
    vector_each (index, &family->members) {
        struct case_period period = labelling->periods[*index];
        if (sample->time_ns < period.from_ns || sample->time_ns >= period.to_ns)
            continue;
        bool is_harness = labelling->cases->list.items[*index].timing == TIMING_ORDER &&
                          !labelling->is_own_code[sample->stack];
        return is_harness ? -1 : (int)*index;
    }
    return -1;
}

static void label_samples(const struct labelling *labelling, struct profile *profile)
{
    struct table old = first_metric(profile)->samples;
    string_id key = profile_add_string(profile, CASE_LABEL);
    first_metric(profile)->samples =
        (struct table){.item_size = old.item_size, .key_size = old.key_size};
    for (uint32_t i = 0; i < old.count; i++) {
        struct sample sample = *(const struct sample *)table_at(&old, i);
        int index = case_of(labelling, &sample);
        if (index >= 0 && sample.time_ns < labelling->periods[index].earliest_ns)
            index = -1;
        struct origin origin = *profile_origin(profile, sample.origin);
        if (index >= 0 && !profile_label(profile, origin.labels, CASE_LABEL)) {
            string_id name = profile_add_string(profile, labelling->cases->list.items[index].name);
            origin.labels = profile_add_label(profile, origin.labels, key, name);
            sample.origin = profile_add_origin(profile, origin);
        }
        profile_add_sample(profile, first_metric(profile), sample);
    }
    table_clear(&old);
}

static void add_figures(struct profile *profile, const struct harness_cases *cases)
{
    /* The run's waiting for a CPU is taken to be spread evenly over its CPU time. */
    double total = (double)metric_total(first_metric(profile));
    double queued =
        profile_figure(profile, FIGURE_ELAPSED, 0) - profile_figure(profile, FIGURE_UNQUEUED, 0);
    vector_each (item, &cases->list) {
        string_id name = profile_add_string(profile, item->name);
        enum figure_kind kind = item->is_skipped ? FIGURE_SKIPPED_CASE
                                : item->ns.value ? FIGURE_CASE
                                                 : FIGURE_UNTIMED_CASE;
        vector_push(&profile->figures,
                    (struct figure){kind, name, kind == FIGURE_CASE ? item->ns.value : 1});
        if (*item->scope)
            vector_push(
                &profile->figures,
                (struct figure){FIGURE_CASE_SCOPE, profile_add_string(profile, item->scope), 1});
        if (kind == FIGURE_CASE && item->ns.step)
            vector_push(&profile->figures, (struct figure){FIGURE_CASE_STEP, name, item->ns.step});
        if (kind == FIGURE_CASE && item->mean_ns)
            vector_push(&profile->figures, (struct figure){FIGURE_CASE_MEAN, name, item->mean_ns});
        if (kind == FIGURE_CASE && item->mean_step_ns)
            vector_push(&profile->figures,
                        (struct figure){FIGURE_CASE_MEAN_STEP, name, item->mean_step_ns});
        if (kind != FIGURE_CASE || !item->elapsed_ns ||
            !profile_figure(profile, FIGURE_UNQUEUED, 0) || !total)
            continue;
        double unqueued = MAX(item->elapsed_ns - item->ns.value * queued / total, item->ns.value);
        vector_push(&profile->figures, (struct figure){FIGURE_ELAPSED, name, item->elapsed_ns});
        vector_push(&profile->figures, (struct figure){FIGURE_UNQUEUED, name, unqueued});
    }
}

/* The first word with that prefix in the name of a stack's outermost function to have one, or 0. */
static string_id case_word_of(struct profile *profile, stack_id stack, const char *prefix)
{
    const char *word = NULL;
    for (; stack; stack = profile_stack(profile, stack)->caller) {
        const char *name = profile_string(profile, profile_leaf(profile, stack)->name);
        const char *at = strstr(name, prefix);
        if (at && (at == name || !is_word_byte(at[-1])))
            word = at;
    }
    size_t length = 0;
    while (word && is_word_byte(word[length]))
        length++;
    char *text = xstrndup(word ?: "", length);
    string_id id = profile_add_string(profile, text);
    free(text);
    return id;
}

/* A case whose line grep or tail removed still has its function in the profile. That proves nothing
 * unless all of the printed cases have theirs, since one can be given any name. */
static void add_unprinted(const struct labelling *labelling, struct profile *profile)
{
    const struct harness *harness = harness_in_profile(profile);
    if (!harness || !harness->case_prefix || labelling->families[0].members.count)
        return;
    vector_each (item, &labelling->cases->list)
        if (!starts_with(item->function, harness->case_prefix))
            return;
    struct word_time {
        uint64_t word;
        double ns;
    };
    struct table words = TABLE_MAP(struct word_time, ns);
    const struct harness **harnesses = harnesses_of_stacks(profile);
    double printed_ns = 0;
    samples_each (sample, first_metric(profile)) {
        if (labelling->stack_families[sample->stack]) {
            printed_ns += sample->value;
        } else if (harnesses[sample->stack] == harness) {
            struct word_time key = {case_word_of(profile, sample->stack, harness->case_prefix), 0};
            ((struct word_time *)table_at(&words, table_intern(&words, &key)))->ns += sample->value;
        }
    }
    double least_ns =
        MAX(LEAST_UNPRINTED_SHARE * printed_ns / labelling->cases->list.count, LEAST_UNPRINTED_NS);
    for (uint32_t i = 0; i < words.count; i++) {
        const struct word_time *time = table_at(&words, i);
        if (time->word && time->ns >= least_ns)
            vector_push(&profile->figures, (struct figure){FIGURE_UNTIMED_CASE, time->word, 1});
    }
    free(harnesses);
    table_clear(&words);
}

void cases_add_to_profile(struct profile *profile, const struct harness_cases *cases,
                          const output_marks *marks)
{
    struct labelling labelling = {
        cases,
        .families = XCNEWVEC(struct family, cases->list.count + 1),
        .stack_families = XCNEWVEC(uint32_t, profile->stacks.count),
        .is_own_code = XCNEWVEC(bool, profile->stacks.count),
        .periods = XCNEWVEC(struct case_period, cases->list.count),
    };
    find_families(&labelling, profile);
    case_periods_from_output(labelling.periods, cases, profile, marks);
    case_periods_from_pauses(labelling.periods, cases, profile, labelling.stack_families);
    case_periods_from_order(labelling.periods, cases, profile, labelling.is_own_code);
    label_samples(&labelling, profile);
    add_figures(profile, cases);
    add_unprinted(&labelling, profile);
    for (size_t i = 0; i < labelling.family_count; i++)
        vector_free(&labelling.families[i].members);
    free(labelling.families);
    free(labelling.stack_families);
    free(labelling.is_own_code);
    free(labelling.periods);
}
