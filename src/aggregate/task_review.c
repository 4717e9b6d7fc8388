#include "aggregate/task_review.h"

#include "common/macros.h"
#include "profile/known_values.h"
#include "profile/languages.h"
#include "profile/metrics.h"
#include "profile/names.h"
#include "profile/own_code.h"
#include "profile/task_states.h"

#define SHORTEST_TREND_NS (500 * NS_PER_MS)

/* Chance makes eight counts rise in a row once in 40,320 times, and hardly ever evenly. */
enum { PARTS = 8, LEAST_GROWTH = 8, UNEVENNESS = 4, MAX_GROWTH_NOTES = 3 };

/* What a stack tells of its task's state. */
enum verdict { AS_READ, IS_WAITING, IS_IDLE, VERDICTS };

static origin_id origin_with_state(struct profile *profile, origin_id id, const char *state)
{
    string_id key = profile_add_string(profile, TASK_STATE_LABEL);
    struct origin origin = *profile_origin(profile, id);
    VECTOR(struct labels) labels = {0};
    for (; origin.labels; origin.labels = profile_labels(profile, origin.labels)->rest)
        vector_push(&labels, *profile_labels(profile, origin.labels));
    while (labels.count) {
        struct labels label = labels.items[--labels.count];
        origin.labels =
            profile_add_label(profile, origin.labels, label.key,
                              label.key == key ? profile_add_string(profile, state) : label.value);
    }
    vector_free(&labels);
    return profile_add_origin(profile, origin);
}

/* A task without any of the program's code is some library's housekeeping, unless it serves a
 * request or the whole program is installed as a library. The caller frees the array. */
static enum verdict *judge_stacks(const struct profile *profile, const struct metric *metric,
                                  const uint8_t *owners, const frame_id *places)
{
    enum verdict *verdicts = xcalloc(profile->stacks.count, sizeof *verdicts);
    bool has_own_code = false;
    samples_each (sample, metric)
        has_own_code |=
            owners[profile_frame(profile, places[sample->stack])->function] == OWNER_PROGRAM;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const char *name = profile_string(profile, profile_leaf(profile, id)->name);
        enum verdict of_caller = verdicts[profile_stack(profile, id)->caller];
        bool is_idle = any_language_matches(idles_tasks, name) ||
                       (of_caller != IS_WAITING && any_language_matches(awaits_work, name));
        bool is_waiting =
            any_language_matches(serves_request, name) || any_language_matches(awaits_thread, name);
        verdicts[id] = is_idle ? IS_IDLE : is_waiting ? IS_WAITING : of_caller;
    }
    for (stack_id id = 1; has_own_code && id < profile->stacks.count; id++) {
        enum owner owner = owners[profile_frame(profile, places[id])->function];
        if (verdicts[id] == AS_READ && owner != OWNER_PROGRAM && owner != OWNER_NONE)
            verdicts[id] = IS_IDLE;
    }
    return verdicts;
}

static void label_tasks(struct profile *profile, struct metric *metric,
                        const enum verdict *verdicts)
{
    struct metric before = *metric;
    metric->samples =
        (struct table){.item_size = before.samples.item_size, .key_size = before.samples.key_size};
    origin_id(*relabelled)[VERDICTS] = xcalloc(profile->origins.count, sizeof *relabelled);
    samples_each (each, &before) {
        struct sample sample = *each;
        enum verdict verdict = verdicts[sample.stack];
        origin_id *known = &relabelled[each->origin][verdict];
        if (verdict != AS_READ)
            sample.origin = *known =
                *known
                    ?: origin_with_state(profile, each->origin,
                                         verdict == IS_IDLE ? TASK_IDLE : TASK_WAITING);
        profile_add_sample(profile, metric, sample);
    }
    free(relabelled);
    table_clear(&before.samples);
}

struct trend {
    frame_id place;
    uint32_t pid;
    double counts[PARTS]; /* the mean number of tasks */
};

static double growth_of(const struct trend *trend)
{
    double growth = trend->counts[PARTS - 1] - trend->counts[0];
    for (int part = 1; part < PARTS; part++)
        if ((trend->counts[part] - trend->counts[part - 1]) * (PARTS - 1) * UNEVENNESS < growth)
            return 0;
    return growth >= LEAST_GROWTH ? growth : 0;
}

static int compare_trends(const void *a, const void *b)
{
    return (growth_of(a) < growth_of(b)) - (growth_of(a) > growth_of(b));
}

/* A sample's time is the start of the span that it stands for, so each part starts at a sample. One
 * more part is left out, since a program ends its tasks as it exits. */
static bool divide_time(const struct metric *metric, int64_t starts[PARTS + 1])
{
    int64_t first = INT64_MAX, last = 0;
    samples_each (sample, metric) {
        first = MIN(first, sample->time_ns);
        last = MAX(last, sample->time_ns);
    }
    if (last - first < SHORTEST_TREND_NS)
        return false;
    for (int part = 0; part <= PARTS; part++)
        starts[part] = INT64_MAX;
    samples_each (sample, metric) {
        int64_t *start = &starts[(sample->time_ns - first) / ((last - first) / (PARTS + 1) + 1)];
        *start = MIN(*start, sample->time_ns);
    }
    for (int part = 0; part <= PARTS; part++)
        if (starts[part] == INT64_MAX)
            return false;
    return true;
}

static void note_growth(struct profile *profile, const struct metric *metric,
                        const frame_id *places)
{
    int64_t starts[PARTS + 1];
    if (!divide_time(metric, starts))
        return;
    struct table trends = TABLE_MAP(struct trend, counts);
    samples_each (sample, metric) {
        int part = 0;
        while (part < PARTS && sample->time_ns >= starts[part + 1])
            part++;
        struct trend key = {places[sample->stack],
                            .pid = profile_origin(profile, sample->origin)->pid};
        if (part < PARTS)
            ((struct trend *)table_at(&trends, table_intern(&trends, &key)))->counts[part] +=
                (double)sample->value / (double)(starts[part + 1] - starts[part]);
    }
    qsort(trends.items, trends.count, sizeof(struct trend), compare_trends);
    for (uint32_t i = 0; i < MIN(trends.count, MAX_GROWTH_NOTES); i++) {
        const struct trend *trend = table_at(&trends, i);
        char *name = name_of_frame(profile, NULL, trend->place, true);
        if (growth_of(trend) > 0)
            profile_add_note(profile,
                             "The number of tasks that wait in %s keeps growing: from about %.0f "
                             "to %.0f. They may be leaking.",
                             name, trend->counts[0], trend->counts[PARTS - 1]);
        free(name);
    }
    table_clear(&trends);
}

static void note_hidden_waits(struct profile *profile)
{
    bool has_loop = false, has_tasks = false, has_scheduler = false;
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = profile_function(profile, id);
        const char *name = profile_string(profile, function->name);
        has_loop |= any_language_matches(runs_loop, name) || any_language_matches(shows_loop, name);
        has_tasks |= language_of_kind(function->kind)->agent_lists_tasks;
        has_scheduler |= any_language_matches(schedulers, name);
    }
    if (has_scheduler)
        profile_add_note(profile, "A goroutine that waits is on no thread, so wall time does not "
                                  "show it. Use -e await to see what goroutines wait for.");
    if (has_loop)
        profile_add_note(profile,
                         "An event loop ran, and wall time shows only its wait for any event. Use "
                         "%s-e stall to see what blocks the loop.",
                         has_tasks ? "-e await to see what its tasks wait for, and " : "");
}

void review_tasks(struct profile *profile)
{
    struct metric *metric =
        (struct metric *)profile_find_metric(profile, known_values[VALUE_AWAIT].name);
    if (!metric && profile->metric_count == 1 &&
        known_value_of(profile, first_metric(profile)) == &known_values[VALUE_WALL])
        note_hidden_waits(profile);
    if (!metric || !metric->samples.count)
        return;
    uint8_t *owners = owners_of_functions(profile);
    frame_id *places = task_places(profile, owners);
    enum verdict *verdicts = judge_stacks(profile, metric, owners, places);
    label_tasks(profile, metric, verdicts);
    note_growth(profile, metric, places);
    free(verdicts);
    free(places);
    free(owners);
}
