#include "compare/harness/case_periods.h"

#include "common/macros.h"
#include "profile/languages.h"
#include "util/text.h"

#define SHORTEST_SPAN_NS (5 * NS_PER_MS) /* the output is looked at no more often */
#define LEAST_SEEN_SHARE 0.6             /* of a case's duration, that its samples must span */
#define LEAST_PAUSE_SHARE 0.1            /* of the longest, for a pause to be a warm-up */
#define LEAST_PRINTER_NS (5 * NS_PER_MS) /* of CPU time; a shell that only waits has less */
enum { MOST_STRAY_VISITS = 4 };

static int64_t time_of_offset(const struct profile *profile, const output_marks *marks,
                              size_t offset)
{
    vector_each (mark, marks)
        if (mark->size >= offset)
            return offset ? mark->unix_ns - profile->start_unix_ns : 0;
    return profile->duration_ns;
}

struct process_life {
    uint64_t pid;
    int64_t from_ns, to_ns, cpu_ns;
};

static struct table list_lives(const struct profile *profile)
{
    struct table lives = TABLE_MAP(struct process_life, from_ns);
    samples_each (sample, first_metric(profile)) {
        if (!sample->count)
            continue; /* unsampled time has no known moment */
        struct process_life key = {profile_origin(profile, sample->origin)->pid, sample->time_ns,
                                   sample->time_ns, 0};
        struct process_life *life = table_at(&lives, table_intern(&lives, &key));
        life->from_ns = MIN(life->from_ns, sample->time_ns);
        life->to_ns = MAX(life->to_ns, sample->time_ns);
        life->cpu_ns += sample->value;
    }
    return lives;
}

/* No case ran before the process that printed its result had started. Which one did is not known,
 * so this takes the oldest of those that had not yet ended. Returns 0 if there is none. */
static int64_t start_of_printer(const struct profile *profile, const struct table *lives,
                                const output_marks *marks, size_t offset)
{
    int64_t since_ns = 0, start_ns = INT64_MAX;
    vector_each (mark, marks) {
        since_ns = mark->since_unix_ns - profile->start_unix_ns;
        if (mark->size >= offset)
            break;
    }
    for (uint32_t i = 0; i < lives->count; i++) {
        const struct process_life *life = table_at(lives, i);
        if (life->cpu_ns >= LEAST_PRINTER_NS && life->from_ns <= since_ns &&
            life->to_ns + SHORTEST_SPAN_NS + profile->time_step_ns >= since_ns)
            start_ns = MIN(start_ns, life->from_ns);
    }
    return start_ns == INT64_MAX ? 0 : start_ns;
}

void case_periods_from_output(struct case_period *periods, const struct harness_cases *cases,
                              const struct profile *profile, const output_marks *marks)
{
    /* Without a harness's frames, an earlier and silent run would be taken for the first case. */
    bool relies_on_labels = !cases->has_workers && !harness_in_profile(profile);
    struct table lives = list_lives(profile);
    for (size_t i = 0; i < cases->list.count; i++) {
        const struct harness_case *item = &cases->list.items[i];
        if (item->timing != TIMING_SPAN)
            continue;
        struct case_period period = {time_of_offset(profile, marks, item->span.begin),
                                     time_of_offset(profile, marks, item->span.end), 0};
        /* Where output is buffered, the first result of each batch would get the time of them all.
         */
        bool is_batched = i + 1 < cases->list.count && !item[1].is_skipped &&
                          time_of_offset(profile, marks, item[1].span.end) == period.to_ns;
        if (!is_batched && period.to_ns - period.from_ns >= SHORTEST_SPAN_NS)
            periods[i] = period;
        if (relies_on_labels)
            periods[i].earliest_ns = start_of_printer(profile, &lives, marks, item->span.end);
    }
    table_clear(&lives);
}

/* A sample. Its entry is the function that the harness called, or 0 in the harness itself. */
struct visit {
    int64_t time_ns;
    function_id entry;
};
typedef VECTOR(struct visit) visit_list;

static int compare_visits(const void *a, const void *b)
{
    int64_t left = ((const struct visit *)a)->time_ns, right = ((const struct visit *)b)->time_ns;
    return (left > right) - (left < right);
}

static void sort_visits(visit_list *visits)
{
    if (visits->count)
        qsort(visits->items, visits->count, sizeof *visits->items, compare_visits);
}

/* What follows is no case, though on a busy machine printing the table takes as long as one. */
static int64_t end_of_tinybench(const struct profile *profile, const struct harness **harnesses)
{
    int64_t end_ns = 0;
    samples_each (sample, first_metric(profile))
        if (harnesses[sample->stack] == &tinybench)
            end_ns = MAX(end_ns, sample->time_ns);
    return end_ns ?: INT64_MAX;
}

/* In order of time. After an await, the harness's frames are gone, and the entry is the outermost.
 */
static visit_list list_visits(const struct profile *profile, bool *is_own_code)
{
    function_id *entries = XCNEWVEC(function_id, profile->stacks.count);
    const struct harness **harnesses = harnesses_of_stacks(profile);
    bool *calls_harness = XCNEWVEC(bool, profile->functions.count); /* and so is no case */
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        stack_id caller = profile_stack(profile, id)->caller;
        const struct function *function = profile_leaf(profile, id);
        const char *file = profile_string(profile, function->file);
        const struct language *language = language_of_kind(function->kind);
        bool is_own = language_has_agent(language) &&
                      !patterns_match(language->platform_files, file) &&
                      !patterns_match(language->library_files, file);
        if (!strstr(file, tinybench.file_mark))
            entries[id] =
                entries[caller] ?: (is_own ? profile_leaf_frame(profile, id)->function : 0);
        else if (!harnesses[caller])
            calls_harness[entries[caller]] = true;
        is_own_code[id] = entries[id];
    }
    int64_t end_ns = end_of_tinybench(profile, harnesses);
    visit_list visits = {0};
    samples_each (sample, first_metric(profile))
        if (entries[sample->stack] && !calls_harness[entries[sample->stack]] &&
            sample->time_ns <= end_ns)
            vector_push(&visits, (struct visit){sample->time_ns, entries[sample->stack]});
    sort_visits(&visits);
    free(entries);
    free(harnesses);
    free(calls_harness);
    return visits;
}

/* Returns the place of the first visit, of those before end, that is at or after the time. */
static size_t first_visit_from(const struct visit *visits, size_t end, double time_ns)
{
    while (end && visits[end - 1].time_ns >= time_ns)
        end--;
    return end;
}

/* Visits in a row that belong to one case, or to several that one function runs. */
struct stretch {
    size_t start, end;
    double length_ns;
    function_id entry; /* the most common */
};

static bool recurs_before(const struct visit *visits, size_t place, function_id entry)
{
    for (size_t back = 1; back <= MIN(place, (size_t)MOST_STRAY_VISITS); back++)
        if (visits[place - back].entry == entry)
            return true;
    return false;
}

/* A case's hooks have entries too, so a stretch goes on over all that are found near its end. */
static struct stretch stretch_before(const struct visit *visits, size_t end, double duration_ns,
                                     size_t function_count)
{
    size_t start = first_visit_from(visits, end, visits[end - 1].time_ns - duration_ns / 2);
    uint32_t *counts = XCNEWVEC(uint32_t, function_count);
    function_id entry = 0;
    for (size_t i = start; i < end; i++)
        entry = ++counts[visits[i].entry] > counts[entry] ? visits[i].entry : entry;
    /* A few stray visits, as of a timer's callback or the clock, do not end it. */
    while (start && (counts[visits[start - 1].entry] || recurs_before(visits, start - 1, entry) ||
                     (start > 1 && counts[visits[start - 2].entry])))
        start--;
    free(counts);
    return (struct stretch){start, end, visits[end - 1].time_ns - visits[start].time_ns, entry};
}

/* Passes over the short stretches of the program's code between the cases and after them. Returns
 * an entry of 0 if the visits run out. */
static struct stretch long_stretch_before(const struct visit *visits, size_t end,
                                          double duration_ns, size_t function_count)
{
    while (end) {
        struct stretch stretch = stretch_before(visits, end, duration_ns, function_count);
        if (stretch.length_ns >= LEAST_SEEN_SHARE * duration_ns)
            return stretch;
        end = MIN(stretch.start, end - 1);
    }
    return (struct stretch){0};
}

/* Goes backwards from the last case, since any amount of warming up may come before the first.
 * Without may_share, each case must have an entry of its own. Returns whether all were found. */
static bool follow_cases(struct case_period *periods, const struct harness_cases *cases,
                         const visit_list *visits, size_t function_count, bool may_share)
{
    const struct visit *all = visits->items;
    bool *is_taken = XCNEWVEC(bool, function_count), is_followed = true;
    size_t end = visits->count;
    for (size_t i = cases->list.count; i-- > 0;) {
        const struct harness_case *item = &cases->list.items[i];
        if (item->timing != TIMING_ORDER || !item->duration_ns)
            continue;
        struct stretch stretch = long_stretch_before(all, end, item->duration_ns, function_count);
        is_followed = stretch.entry && (may_share || !is_taken[stretch.entry]);
        if (!is_followed)
            break;
        is_taken[stretch.entry] = true;
        periods[i] =
            (struct case_period){all[stretch.start].time_ns, all[stretch.end - 1].time_ns + 1, 0};
        end = stretch.start;

        double longest_ns = item->duration_ns + item->overhead_ns;
        double earlier_ns = i ? item[-1].duration_ns : 0;
        if (may_share && earlier_ns && stretch.length_ns >= longest_ns + earlier_ns / 2) {
            periods[i].from_ns = periods[i].to_ns - (int64_t)item->duration_ns;
            end = first_visit_from(all, stretch.end,
                                   periods[i].to_ns -
                                       MIN(longest_ns, stretch.length_ns - earlier_ns));
        }
    }
    free(is_taken);
    return is_followed;
}

void case_periods_from_order(struct case_period *periods, const struct harness_cases *cases,
                             const struct profile *profile, bool *is_own_code)
{
    visit_list visits = list_visits(profile, is_own_code);
    /* If the samples run out, some case got another's, and no function is better than a wrong one.
     */
    bool is_followed = follow_cases(periods, cases, &visits, profile->functions.count, false) ||
                       follow_cases(periods, cases, &visits, profile->functions.count, true);
    for (size_t i = 0; i < cases->list.count && !is_followed; i++)
        if (cases->list.items[i].timing == TIMING_ORDER)
            periods[i] = (struct case_period){0};
    vector_free(&visits);
}

/* A time without a measured sample, in which the harness read the clock. */
struct pause {
    int64_t end_ns;
    size_t readings;
};
typedef VECTOR(struct pause) pause_list;

/* Only those after the first measured sample. Catch2 also times the clock itself before that. */
static pause_list list_pauses(const struct profile *profile, const uint32_t *is_measured)
{
    bool *reads_clock = XCNEWVEC(bool, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++)
        reads_clock[id] =
            reads_clock[profile_stack(profile, id)->caller] ||
            strstr(profile_string(profile, profile_leaf(profile, id)->name), "_clock::now");
    visit_list visits = {0};
    samples_each (sample, first_metric(profile))
        if (is_measured[sample->stack] || reads_clock[sample->stack])
            vector_push(&visits, (struct visit){sample->time_ns, is_measured[sample->stack]});
    sort_visits(&visits);
    vector_push(&visits, (struct visit){profile->duration_ns, .entry = true});

    pause_list pauses = {0};
    size_t readings = 0;
    bool has_begun = false;
    vector_each (visit, &visits) {
        if (visit->entry && readings)
            vector_push(&pauses, (struct pause){visit->time_ns, readings});
        has_begun |= visit->entry > 0;
        readings = has_begun && !visit->entry ? readings + 1 : 0;
    }
    vector_free(&visits);
    free(reads_clock);
    return pauses;
}

void case_periods_from_pauses(struct case_period *periods, const struct harness_cases *cases,
                              const struct profile *profile, const uint32_t *is_measured)
{
    size_t wanted = 0, found = 0, most = 0;
    vector_each (item, &cases->list)
        wanted += item->timing == TIMING_PAUSES;
    pause_list pauses = wanted ? list_pauses(profile, is_measured) : (pause_list){0};
    vector_each (pause, &pauses)
        most = MAX(most, pause->readings);
    vector_each (pause, &pauses)
        if (pause->readings >= LEAST_PAUSE_SHARE * most)
            pauses.items[found++] = *pause;
    int64_t from_ns = 0;
    for (size_t i = 0, next = 0; i < cases->list.count && found == wanted && next < found; i++) {
        const struct harness_case *item = &cases->list.items[i];
        if (item->timing != TIMING_PAUSES)
            continue;
        periods[i] = (struct case_period){
            from_ns, pauses.items[next++].end_ns + (int64_t)item->duration_ns, 0};
        from_ns = periods[i].to_ns;
    }
    vector_free(&pauses);
}
