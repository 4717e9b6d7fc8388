#include "compare/harness/case_labels.h"

#include "common/macros.h"

#include <ctype.h>

#define SHORTEST_CASE_NS (5 * NS_PER_MS)

struct placed_case {
    uint32_t word; /* its function's, plus one; 0 if the profile has no such function */
    int64_t from_ns, to_ns;
};

struct labelling {
    const struct harness_cases *cases;
    struct placed_case *placed;
    uint32_t *stack_words;
    bool has_times;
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

static void find_functions(struct labelling *labelling, const struct profile *profile)
{
    struct string_table words = {0};
    const struct harness_cases *cases = labelling->cases;
    for (size_t i = 0; i < cases->list.count; i++) {
        const char *word = cases->list.items[i].function;
        labelling->placed[i].word = string_table_intern(&words, word, strlen(word)) + 1;
    }
    uint32_t *function_words = XCNEWVEC(uint32_t, profile->functions.count);
    bool *is_found = XCNEWVEC(bool, words.strings.count + 1);
    for (function_id id = 1; id < profile->functions.count; id++) {
        const char *name = profile_string(profile, profile_function(profile, id)->name);
        for (uint32_t word = 0; word < words.strings.count && !function_words[id]; word++)
            if (has_word(name, words.strings.items[word]))
                is_found[function_words[id] = word + 1] = true;
    }
    /* The outermost counts, since one case's function may call another's. */
    for (stack_id id = 1; id < profile->stacks.count; id++)
        labelling->stack_words[id] =
            labelling->stack_words[profile_stack(profile, id)->caller]
                ?: function_words[profile_leaf_frame(profile, id)->function];
    for (size_t i = 0; i < cases->list.count; i++)
        labelling->placed[i].word *= is_found[labelling->placed[i].word];
    free(is_found);
    free(function_words);
    string_table_free(&words);
}

static int64_t time_of_offset(const struct profile *profile, const output_marks *marks,
                              size_t offset)
{
    vector_each (mark, marks)
        if (mark->size >= offset)
            return offset ? mark->unix_ns - profile->start_unix_ns : 0;
    return profile->duration_ns;
}

/* A harness that prints all its results at the end tells no times. */
static void find_times(struct labelling *labelling, const struct profile *profile,
                       const output_marks *marks)
{
    labelling->has_times = true;
    for (size_t i = 0; i < labelling->cases->list.count; i++) {
        struct output_span span = labelling->cases->list.items[i].span;
        struct placed_case *placed = &labelling->placed[i];
        placed->from_ns = time_of_offset(profile, marks, span.begin);
        placed->to_ns = time_of_offset(profile, marks, span.end);
        labelling->has_times &= placed->to_ns - placed->from_ns >= SHORTEST_CASE_NS;
    }
}

/* Returns the case's place in the list, or -1. */
static int case_of(const struct labelling *labelling, const struct sample *sample)
{
    uint32_t word = labelling->stack_words[sample->stack];
    int candidates = 0, last = -1, running = -1;
    for (size_t i = 0; i < labelling->cases->list.count; i++) {
        const struct placed_case *placed = &labelling->placed[i];
        if (placed->word != word)
            continue;
        candidates++;
        last = (int)i;
        if (sample->time_ns >= placed->from_ns && sample->time_ns < placed->to_ns)
            running = (int)i;
    }
    bool is_alone =
        word ? candidates == 1 : labelling->cases->list.count == 1 && !labelling->has_times;
    return is_alone ? last : labelling->has_times ? running : -1;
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
        vector_push(&profile->figures, (struct figure){FIGURE_CASE, name, item->ns});
        if (!item->elapsed_ns || !profile_figure(profile, FIGURE_UNQUEUED, 0) || !total)
            continue;
        double unqueued = MAX(item->elapsed_ns - item->ns * queued / total, item->ns);
        vector_push(&profile->figures, (struct figure){FIGURE_ELAPSED, name, item->elapsed_ns});
        vector_push(&profile->figures, (struct figure){FIGURE_UNQUEUED, name, unqueued});
    }
}

void cases_add_to_profile(struct profile *profile, const struct harness_cases *cases,
                          const output_marks *marks)
{
    struct labelling labelling = {cases, XCNEWVEC(struct placed_case, cases->list.count),
                                  XCNEWVEC(uint32_t, profile->stacks.count), false};
    find_functions(&labelling, profile);
    find_times(&labelling, profile, marks);
    label_samples(&labelling, profile);
    add_figures(profile, cases);
    free(labelling.placed);
    free(labelling.stack_words);
}
