#include "aggregate/snapshot.h"

#include "aggregate/image/stalls.h"
#include "aggregate/missing_names.h"
#include "aggregate/task_review.h"
#include "aggregate/unseen.h"
#include "profile/coverage.h"
#include "profile/paced.h"
#include "profile/thread_states.h"
#include "util/clock.h"

struct snapshot {
    const struct recording *recording;
    struct snapshot_scope scope;
    struct copier copier;
    struct metric *copied_metrics[MAX_METRICS]; /* by their numbers in the recording */
    const struct table *paced_threads;
    paced_stacks marked_stacks;
};

static bool is_in_scope(const struct snapshot *snapshot, const struct sample *sample)
{
    const struct profile *profile = snapshot->recording->profile;
    const struct image_source *source = snapshot->scope.source;
    if (!snapshot->scope.since_ns)
        return true;
    const struct origin *origin = profile_origin(profile, sample->origin);
    bool is_own = origin->pid
                      ? (pid_t)origin->pid == source->pid
                      : strcmp(profile_string(profile, origin->program), source->program) == 0;
    return is_own && sample->time_ns + profile->time_step_ns >
                         recording_time(snapshot->recording, snapshot->scope.since_ns);
}

/* Only ticks are in step with a paced thread: its sleeps and other events are measured. */
static bool is_paced(const struct snapshot *snapshot, size_t metric, origin_id id)
{
    const struct profile *profile = snapshot->recording->profile;
    const struct origin *origin = profile_origin(profile, id);
    if (metric ||
        !table_find(snapshot->paced_threads, &(struct paced_thread_id){origin->pid, origin->tid}))
        return false;
    enum thread_activity state = thread_state_of(profile, id);
    return state == ACTIVITY_COUNT || state == ACTIVITY_RUNNING;
}

static void copy_sample(struct snapshot *snapshot, size_t metric, struct sample sample)
{
    struct profile *copy = snapshot->copier.to;
    if (!is_in_scope(snapshot, &sample))
        return;
    sample.time_ns = MIN(sample.time_ns, copy->duration_ns - 1);
    bool is_marked = is_paced(snapshot, metric, sample.origin);
    sample.stack = copier_copy_stack(&snapshot->copier, sample.stack);
    sample.origin = copier_copy_origin(&snapshot->copier, sample.origin);
    if (is_marked)
        sample.stack = paced_mark_stack(copy, &snapshot->marked_stacks, sample.stack);
    profile_add_sample(copy, snapshot->copied_metrics[metric], sample);
}

static void copy_open_value(void *data, enum known_value value, struct sample sample)
{
    struct snapshot *snapshot = data;
    if (snapshot->recording->metric_of[value])
        copy_sample(snapshot, snapshot->recording->metric_of[value], sample);
}

/* Lists the recording's metrics. Returns how many. */
static size_t order_metrics(const struct recording *recording, const struct event_list *events,
                            uint8_t order[MAX_METRICS])
{
    size_t count = 0;
    for (int i = 0; i < MAX(events->count, 1); i++) {
        if (!event_is_added(events->chosen[i])) {
            order[count++] = 0;
            continue;
        }
        for (enum known_value value = 0; value < KNOWN_VALUE_COUNT; value++)
            if (event_records(events->chosen[i], value))
                order[count++] = recording->metric_of[value];
    }
    return count;
}

static const char *why_empty(const struct profile *profile, const struct sampling_options *sampling,
                             const struct heap_tree *heaps)
{
    struct coverage coverage = profile_coverage(profile, first_metric(profile));
    enum event event = sampling->events.chosen[0];
    if (coverage.sampled)
        return NULL;
    if (event_counted(event))
        return event_table[event].why_empty;
    if (!event_is_added(event) &&
        coverage.total > 10 * MAX(first_metric(profile)->interval, clock_tick_ns()))
        return "the time was spent where wick could not sample, such as in exec, in exit, "
               "in programs that ended at once or, with timers, between the scheduler's ticks.";
    if (sampling->paused)
        return "the recording was paused, or too little ran while it was not.";
    if (event_records(event, VALUE_PEAK_SPACE) && !heaps->peak.tracked.bytes)
        return "wick saw no block or mapping.";
    return event_table[event].why_empty;
}

struct profile *snapshot_take(struct aggregation *aggregation, struct snapshot_scope scope)
{
    const struct sampling_options *sampling = aggregation->settings.sampling;
    struct profile *profile = aggregation_settle(aggregation);
    if (aggregation->recording.metric_of[VALUE_INUSE_SPACE])
        heap_values_prepare(profile);
    struct stalls *stalls = aggregation->recording.stalls;
    if (stalls)
        stalls_prepare(stalls);
    scope.end_ns = scope.end_ns ?: clock_ns(CLOCK_MONOTONIC);
    uint8_t order[MAX_METRICS] = {0};
    size_t count = order_metrics(&aggregation->recording, &sampling->events, order);
    struct profile *copy = profile_new();
    struct snapshot snapshot = {&aggregation->recording, scope, copier_new(copy, profile),
                                .paced_threads = &aggregation->paced_threads};
    copier_add_description(&snapshot.copier);
    copy->duration_ns = MAX(scope.end_ns - aggregation->recording.start_ns, 1);

    for (size_t i = 0; i < count; i++) {
        const struct metric *metric = &profile->metrics[order[i]];
        snapshot.copied_metrics[order[i]] = copier_describe_metric(
            &snapshot.copier, i ? profile_add_metric(copy) : first_metric(copy), metric);
        samples_each (sample, metric)
            copy_sample(&snapshot, order[i], *sample);
    }
    vector_each (handle, &aggregation->images)
        image_visit_open((*handle)->image, scope.end_ns, copy_open_value, &snapshot);
    heap_values_of_tree(&aggregation->recording.heaps,
                        (struct value_sink){profile, copy_open_value, &snapshot});
    if (stalls)
        stalls_visit_open(stalls, copy_open_value, &snapshot);
    if (!scope.since_ns)
        heap_values_describe(&aggregation->recording.heaps, copy);
    copier_free(&snapshot.copier);
    vector_free(&snapshot.marked_stacks);

    if (aggregation->recording.metric_of[VALUE_ALLOC_SPACE] ||
        aggregation->recording.metric_of[VALUE_INUSE_SPACE])
        note_unseen_heaps(profile, copy);
    if (aggregation->recording.metric_of[VALUE_DELAY])
        note_unseen_locks(profile, copy);
    explain_missing_names(copy, aggregation->recording.symbolizer);
    if (stalls)
        stalls_describe(stalls, copy);
    review_tasks(copy);
    const char *why = why_empty(copy, sampling, &aggregation->recording.heaps);
    if (why && sampling->events.count > 1)
        profile_add_note(copy, EMPTY_NOTE " of -e %s: %s", event_name(sampling->events.chosen[0]),
                         why);
    else if (why)
        profile_add_note(copy, EMPTY_NOTE ": %s", why);
    return copy;
}
