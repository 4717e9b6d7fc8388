#include "profile/filter.h"

#include "common/macros.h"
#include "profile/copier.h"
#include "profile/coverage.h"
#include "profile/known_values.h"
#include "profile/merge.h"
#include "profile/names.h"
#include "profile/pattern.h"
#include "profile/thread_states.h"

#define AT(field) offsetof(struct filter, field)
const struct option_spec filter_option_specs[] = {
    {"function", 'f', OPTION_LIST, AT(functions), "NAME", "keep stacks that hold this function"},
    {"exclude", 0, OPTION_LIST, AT(excluded), "NAME", "drop stacks that hold this function"},
    {"focus", 0, OPTION_LIST, AT(focused), "NAME",
     "keep stacks that hold this function, and start them there"},
    {"hide", 0, OPTION_LIST, AT(hidden), "NAME",
     "take this function out of stacks; its own time goes to its caller"},
    {"process", 0, OPTION_LIST, AT(processes), "NAME|PID", "keep this program or process"},
    {"thread", 0, OPTION_LIST, AT(threads), "NAME|TID", "keep this thread"},
    {"label", 0, OPTION_LIST, AT(labels), "KEY[=VALUE]", "keep samples with this label"},
    {"from", 0, OPTION_DURATION, AT(from_ns), "TIME",
     "keep samples from this long after the start"},
    {"to", 0, OPTION_DURATION, AT(to_ns), "TIME", "keep samples before this time"},
    {0},
};

struct selection {
    const struct profile *profile;
    struct function_aliases aliases;
    bool *dropped_stacks, *dropped_origins, *hidden_functions;
    bool *above_focus;    /* by stack */
    bool *dropped_roots;  /* by stack, for samples without an origin */
    bool *unsure_origins; /* without a thread, in a process of which only some threads are chosen */
};

static bool choose_by_alias(struct function_aliases aliases, const char *pattern, bool *chosen)
{
    return aliases.choose && aliases.choose(aliases.context, pattern, chosen);
}

static int choose_functions(const struct selection *selection, const struct text_list *patterns,
                            bool *chosen, struct error *error)
{
    for (int i = 0; i < patterns->count; i++)
        if (!choose_by_alias(selection->aliases, patterns->items[i], chosen) &&
            pattern_choose_functions(selection->profile, patterns->items[i], chosen, error) < 0)
            return -1;
    return 0;
}

/* Drops the stacks that hold a chosen function if drop_holders, else the others. */
static void drop_stacks(struct selection *selection, const bool *chosen, bool drop_holders,
                        bool roots_only)
{
    const struct profile *profile = selection->profile;
    bool *holds = XCNEWVEC(bool, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = profile_stack(profile, id);
        bool counts = !roots_only || !stack->caller;
        holds[id] = holds[stack->caller] ||
                    (counts && chosen[profile_frame(profile, stack->frame)->function]);
    }
    bool *dropped = roots_only ? selection->dropped_roots : selection->dropped_stacks;
    for (stack_id id = 0; id < profile->stacks.count; id++)
        dropped[id] |= holds[id] == drop_holders;
    free(holds);
}

static int select_stacks(struct selection *selection, const struct text_list *patterns,
                         bool drop_holders, bool roots_only, struct error *error)
{
    if (!patterns->count)
        return 0;
    bool *chosen = XCNEWVEC(bool, selection->profile->functions.count);
    int status = choose_functions(selection, patterns, chosen, error);
    drop_stacks(selection, chosen, drop_holders, roots_only);
    free(chosen);
    return status;
}

static int select_focus(struct selection *selection, const struct text_list *patterns,
                        struct error *error)
{
    const struct profile *profile = selection->profile;
    if (!patterns->count)
        return 0;
    bool *chosen = XCNEWVEC(bool, profile->functions.count);
    int status = choose_functions(selection, patterns, chosen, error);
    for (stack_id id = 0; id < profile->stacks.count; id++) {
        selection->above_focus[id] =
            !id || (selection->above_focus[profile_stack(profile, id)->caller] &&
                    !chosen[profile_leaf_frame(profile, id)->function]);
        selection->dropped_stacks[id] |= selection->above_focus[id];
    }
    free(chosen);
    return status;
}

/* Origins are chosen by one name each, and perhaps by a number. */
struct origin_choice {
    const char **names;
    uint32_t *numbers;
    bool *chosen;
};

static struct origin_choice begin_choice(const struct profile *profile)
{
    uint32_t count = profile->origins.count;
    return (struct origin_choice){XCNEWVEC(const char *, count), XCNEWVEC(uint32_t, count),
                                  XCNEWVEC(bool, count)};
}

static void end_choice(struct selection *selection, struct origin_choice *choice)
{
    for (origin_id id = 0; id < selection->profile->origins.count; id++)
        selection->dropped_origins[id] |= !choice->chosen[id];
    free(choice->names);
    free(choice->numbers);
    free(choice->chosen);
}

/* A number is never searched for: 12 is neither "worker-12" nor "123". */
static int choose_origins(const struct profile *profile, struct origin_choice *choice,
                          const char *pattern, struct error *error)
{
    if (pattern[strspn(pattern, "0123456789")])
        return pattern_choose(pattern, choice->names, profile->origins.count, choice->chosen,
                              error);
    unsigned long long number = strtoull(pattern, NULL, 10);
    for (origin_id id = 0; id < profile->origins.count; id++)
        choice->chosen[id] |= (number && choice->numbers[id] == number) ||
                              (choice->names[id] && strcmp(choice->names[id], pattern) == 0);
    return 0;
}

static bool has_bare_samples(const struct profile *profile)
{
    for (uint32_t i = 0; i < first_metric(profile)->samples.count; i++)
        if (!metric_sample(first_metric(profile), i)->origin)
            return true;
    return false;
}

static bool is_threadless(const struct origin *origin)
{
    return origin->program && !origin->thread_name && !origin->tid;
}

/* Unsampled time is often known only by its process. It stays if all that process's threads do. */
static void choose_threadless(struct selection *selection, bool *chosen)
{
    struct threads {
        string_id program;
        uint32_t pid;
        uint32_t chosen, others;
    };
    const struct profile *profile = selection->profile;
    struct table processes = TABLE_MAP(struct threads, chosen);
    uint32_t *process_ids = XCNEWVEC(uint32_t, profile->origins.count);
    for (origin_id id = 1; id < profile->origins.count; id++) {
        const struct origin *origin = profile_origin(profile, id);
        process_ids[id] = table_intern(
            &processes, &(struct threads){.program = origin->program, .pid = origin->pid});
        struct threads *threads = table_at(&processes, process_ids[id]);
        threads->chosen += chosen[id];
        threads->others += !chosen[id] && !is_threadless(origin);
    }
    for (origin_id id = 1; id < profile->origins.count; id++) {
        const struct threads *threads = table_at(&processes, process_ids[id]);
        if (!is_threadless(profile_origin(profile, id)) || !threads->chosen)
            continue;
        chosen[id] = !threads->others;
        selection->unsure_origins[id] = threads->others && !selection->dropped_origins[id];
    }
    free(process_ids);
    table_clear(&processes);
}

static int select_tasks(struct selection *selection, const struct text_list *patterns,
                        bool are_threads, struct error *error)
{
    const struct profile *profile = selection->profile;
    if (!patterns->count)
        return 0;
    /* Collapsed stacks have no origins, but name their program first. */
    if (!are_threads && has_bare_samples(profile) &&
        select_stacks(selection, patterns, false, true, error) < 0)
        return -1;
    if (profile->origins.count == 1)
        return are_threads ? fail(error, "the profile does not record threads; if they are among "
                                         "its frames, choose them with --function")
                           : 0;

    struct origin_choice choice = begin_choice(profile);
    choice.chosen[0] = !are_threads;
    for (origin_id id = 0; id < profile->origins.count; id++) {
        const struct origin *origin = profile_origin(profile, id);
        string_id name =
            are_threads && !is_threadless(origin) ? origin->thread_name : origin->program;
        choice.names[id] = name ? profile_string(profile, name) : NULL;
        choice.numbers[id] = are_threads ? origin->tid : origin->pid;
    }
    int status = 0;
    for (int i = 0; i < patterns->count && status == 0; i++) {
        char *abridged = name_abridged(patterns->items[i]);
        bool is_stored = false;
        for (origin_id id = 0; are_threads && id < profile->origins.count; id++)
            is_stored |= choice.names[id] && strcmp(choice.names[id], abridged) == 0;
        status = choose_origins(profile, &choice, is_stored ? abridged : patterns->items[i], error);
        free(abridged);
    }
    if (are_threads)
        choose_threadless(selection, choice.chosen);
    end_choice(selection, &choice);
    return status;
}

static bool has_key(const char *condition, const char *key, size_t length)
{
    return strcspn(condition, "=") == length && strncmp(condition, key, length) == 0;
}

static const char *label_value(const struct profile *profile, origin_id origin,
                               const char *condition)
{
    for (labels_id id = profile_origin(profile, origin)->labels; id;) {
        const struct labels *label = profile_labels(profile, id);
        const char *key = profile_string(profile, label->key);
        if (has_key(condition, key, strlen(key)))
            return profile_string(profile, label->value);
        id = label->rest;
    }
    return NULL;
}

/* Applies all the conditions that share this one's key. */
static int select_label(struct selection *selection, const struct text_list *conditions,
                        const char *condition, struct error *error)
{
    const struct profile *profile = selection->profile;
    struct origin_choice choice = begin_choice(profile);
    for (origin_id id = 0; id < profile->origins.count; id++)
        choice.names[id] = label_value(profile, id, condition);
    size_t length = strcspn(condition, "=");
    int status = 0;
    for (int i = 0; i < conditions->count && status == 0; i++) {
        const char *other = conditions->items[i];
        if (has_key(other, condition, length))
            status =
                choose_origins(profile, &choice, other[length] ? other + length + 1 : "^.*", error);
    }
    end_choice(selection, &choice);
    return status;
}

static int select_samples(struct selection *selection, const struct filter *filter,
                          struct error *error)
{
    const struct profile *profile = selection->profile;
    if ((filter->from_ns >= 0 || filter->to_ns >= 0) && !profile->duration_ns)
        return fail(error, "the profile does not record when its samples were taken, so --from and "
                           "--to do not apply; wick's .pb.gz and .html files do");
    if (filter->to_ns >= 0 && filter->to_ns <= filter->from_ns)
        return fail(error, "--to must be later than --from");
    for (int i = 0; i < filter->labels.count; i++)
        if (select_label(selection, &filter->labels, filter->labels.items[i], error) < 0)
            return -1;
    if (select_stacks(selection, &filter->functions, false, false, error) < 0 ||
        select_stacks(selection, &filter->excluded, true, false, error) < 0 ||
        select_focus(selection, &filter->focused, error) < 0 ||
        select_tasks(selection, &filter->processes, false, error) < 0 ||
        select_tasks(selection, &filter->threads, true, error) < 0)
        return -1;
    return choose_functions(selection, &filter->hidden, selection->hidden_functions, error);
}

/* A sample of a thread's waiting lasts from its time for as long as its value. Any other is of one
 * moment. Returns whether some of it is left. */
static bool cut_to_time(const struct profile *profile, const struct filter *filter,
                        const struct value_description *known, struct sample *sample)
{
    if (filter->from_ns < 0 && filter->to_ns < 0)
        return true;
    int64_t to_ns = filter->to_ns < 0 ? INT64_MAX : filter->to_ns;
    enum thread_activity state = thread_state_of(profile, sample->origin);
    bool is_wait = known == &known_values[VALUE_DELAY] ||
                   (state != ACTIVITY_COUNT && state != ACTIVITY_RUNNING);
    is_wait &= known != &known_values[VALUE_STALL] && known != &known_values[VALUE_STALLS];
    if (!is_wait || sample->value <= 0 || !profile_origin(profile, sample->origin)->tid)
        return sample->time_ns >= filter->from_ns && sample->time_ns < to_ns;
    int64_t end_ns = (int64_t)MIN((__int128_t)sample->time_ns + sample->value, to_ns);
    sample->time_ns = MAX(sample->time_ns, filter->from_ns);
    sample->value = end_ns - sample->time_ns;
    return sample->value > 0;
}

static void copy_samples(struct copier *copier, struct metric *to_metric,
                         const struct metric *metric, const struct selection *selection,
                         const struct filter *filter)
{
    const struct value_description *known = known_value_of(selection->profile, metric);
    samples_each (sample, metric) {
        struct sample part = *sample;
        if (cut_to_time(selection->profile, filter, known, &part) &&
            !selection->dropped_stacks[sample->stack] &&
            !selection->dropped_origins[sample->origin] &&
            (sample->origin || !selection->dropped_roots[sample->stack]))
            copier_add_sample(copier, to_metric, part);
    }
}

static void note_unsure_time(struct profile *kept, const struct selection *selection,
                             const struct filter *filter)
{
    double unsure = 0, total = (double)metric_total(first_metric(kept));
    samples_each (sample, first_metric(selection->profile)) {
        struct sample part = *sample;
        if (selection->unsure_origins[sample->origin] &&
            !selection->dropped_stacks[sample->stack] &&
            cut_to_time(selection->profile, filter, false, &part))
            unsure += (double)part.value;
    }
    if (total > 0 && unsure > total / 100)
        profile_add_note(kept,
                         "Up to %.0f%% more may belong here: it was not sampled, and is known "
                         "only by its process, which has other threads too.",
                         100 * unsure / total);
}

static struct profile *copy_selected(const struct selection *selection, const struct filter *filter)
{
    const struct profile *profile = selection->profile;
    struct copier copier = copier_new(profile_new(), profile);
    copier.hidden = selection->hidden_functions;
    copier.hidden_stacks = selection->above_focus;
    uint8_t *gaps = filter->hidden.count || filter->focused.count ? stack_gaps(profile) : NULL;
    copier.gaps = gaps;
    copier_add_description(&copier);
    metrics_each (metric, profile) {
        struct metric *copy = metric == first_metric(profile) ? first_metric(copier.to)
                                                              : profile_add_metric(copier.to);
        copy_samples(&copier, copier_describe_metric(&copier, copy, metric), metric, selection,
                     filter);
    }
    note_unsure_time(copier.to, selection, filter);
    free(gaps);
    copier_free(&copier);
    return copier.to;
}

bool filter_is_set(const struct filter *filter)
{
    return filter->functions.count || filter->excluded.count || filter->focused.count ||
           filter->hidden.count || filter->processes.count || filter->threads.count ||
           filter->labels.count || filter->from_ns >= 0 || filter->to_ns >= 0;
}

void filter_list_unmatched(const struct profile *profile, const struct filter *filter,
                           void (*tell)(const char *option, const char *pattern))
{
    bool *chosen = XCNEWVEC(bool, profile->functions.count);
    for (const struct option_spec *spec = filter_option_specs; spec->key; spec++) {
        const struct text_list *list = (const void *)((const char *)filter + spec->offset);
        for (int i = 0; strcmp(spec->value_name, "NAME") == 0 && i < list->count; i++)
            if (!choose_by_alias(filter->aliases, list->items[i], chosen) &&
                pattern_choose_functions(profile, list->items[i], chosen, &(struct error){0}) == 0)
                tell(spec->key, list->items[i]);
    }
    free(chosen);
}

static bool has_abridged_names(const struct profile *profile)
{
    for (origin_id id = 0; id < profile->origins.count; id++)
        if (name_is_abridged(profile_string(profile, profile_origin(profile, id)->thread_name)))
            return true;
    return false;
}

struct profile *profile_filtered(const struct profile *profile, const struct filter *filter,
                                 struct error *error)
{
    struct selection selection = {
        .profile = profile,
        .aliases = filter->aliases,
        .dropped_stacks = XCNEWVEC(bool, profile->stacks.count),
        .above_focus = XCNEWVEC(bool, profile->stacks.count),
        .dropped_roots = XCNEWVEC(bool, profile->stacks.count),
        .dropped_origins = XCNEWVEC(bool, profile->origins.count),
        .unsure_origins = XCNEWVEC(bool, profile->origins.count),
        .hidden_functions = XCNEWVEC(bool, profile->functions.count),
    };
    struct profile *kept =
        select_samples(&selection, filter, error) < 0 ? NULL : copy_selected(&selection, filter);
    free(selection.dropped_stacks);
    free(selection.above_focus);
    free(selection.dropped_roots);
    free(selection.dropped_origins);
    free(selection.unsure_origins);
    free(selection.hidden_functions);
    if (!kept || metric_total(first_metric(kept)) || !metric_total(first_metric(profile)))
        return kept;
    profile_free(kept);
    fail(error, "no samples match the filters%s",
         filter->threads.count && has_abridged_names(profile)
             ? "; some threads' names were cut, so give one whole, or record with --threads"
             : "");
    return NULL;
}

int profile_filter(struct profile **profile, const struct filter *filter, struct error *error)
{
    if (!filter_is_set(filter))
        return 0;
    struct profile *kept = profile_filtered(*profile, filter, error);
    if (!kept)
        return -1;
    profile_free(*profile);
    *profile = kept;
    return 0;
}
