#include "aggregate/memory/heap_values.h"

#include "common/macros.h"
#include "profile/names.h"

static stack_id push_marker(struct profile *profile, stack_id stack, const char *name)
{
    return profile_add_stack(profile, stack,
                             profile_add_named_frame(profile, name, FUNCTION_MARKER));
}

static stack_id stack_of_cause(struct profile *profile, enum memory_cause cause)
{
    stack_id stack = push_marker(profile, 0, MARKER_UNTRACKED);
    return cause == CAUSE_UNKNOWN ? stack : push_marker(profile, stack, memory_cause_names[cause]);
}

void heap_values_prepare(struct profile *profile)
{
    for (enum memory_cause cause = 0; cause < CAUSE_COUNT; cause++)
        stack_of_cause(profile, cause);
}

static void visit_untracked(const struct resident_memory *resident, struct tracked_memory tracked,
                            enum known_value value, struct sample sample, struct value_sink sink)
{
    int64_t parts[CAUSE_COUNT];
    untracked_split(resident, tracked, parts);
    for (enum memory_cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (!parts[cause])
            continue;
        sample.stack = stack_of_cause(sink.profile, cause);
        sample.value = parts[cause];
        sink.visit(sink.data, value, sample);
    }
}

static void visit_if_live(void *data, struct live_block *block, bool is_live, bool was_at_peak)
{
    const struct value_sink *sink = data;
    struct sample objects = block->sample;
    objects.value = block->objects;
    if (is_live && block->sample.value) {
        sink->visit(sink->data, VALUE_INUSE_SPACE, block->sample);
        sink->visit(sink->data, VALUE_INUSE_OBJECTS, objects);
    }
}

void heap_values_in_use(struct live_heap *heap, origin_id origin, struct value_sink sink)
{
    live_heap_visit(heap, visit_if_live, &sink);
    struct resident_memory own = heap->resident;
    own.bytes -= own.handed_down_bytes;
    visit_untracked(&own, heap->tracked, VALUE_INUSE_SPACE,
                    (struct sample){.origin = origin, .time_ns = heap->tree->now_ns}, sink);
}

static void visit_if_at_peak(void *data, struct live_block *block, bool is_live, bool was_at_peak)
{
    const struct value_sink *sink = data;
    if (was_at_peak && block->sample.value)
        sink->visit(sink->data, VALUE_PEAK_SPACE, block->sample);
}

void heap_values_at_peak(struct live_heap *heap, struct value_sink sink)
{
    live_heap_visit(heap, visit_if_at_peak, &sink);
}

void heap_values_of_tree(const struct heap_tree *tree, struct value_sink sink)
{
    vector_each (block, &tree->peak.freed)
        sink.visit(sink.data, VALUE_PEAK_SPACE, block->sample);
    visit_untracked(&tree->peak.resident, tree->peak.tracked, VALUE_PEAK_SPACE,
                    (struct sample){.origin = tree->peak.origin, .time_ns = tree->peak.time_ns},
                    sink);
}

/* The text has few forms, so that a merge of many periods does not repeat it for each. */
static void note_few_samples(struct profile *profile, const char *what, int64_t bytes,
                             double variance)
{
    enum { LEAST_BYTES = 1 << 20, MOST_PERCENT = 20, LEAST_PERCENT = 5 };
    for (int percent = MOST_PERCENT; bytes >= LEAST_BYTES && percent >= LEAST_PERCENT;
         percent /= 2) {
        int samples = 100 * 100 / (percent * percent);
        if (variance * samples > (double)bytes * (double)bytes) {
            profile_add_note(profile,
                             FEW_SAMPLES_NOTE " %d samples stand behind %s, so its rows may be off "
                                              "by %d%% or more. A smaller --period takes more.",
                             samples, what, percent);
            return;
        }
    }
}

void heap_values_describe(const struct heap_tree *tree, struct profile *profile)
{
    enum { SAMPLING_SLACK_BYTES = 4 << 20 };
    levels_add_to_profile(&tree->levels, profile);
    note_few_samples(profile, "what was allocated", tree->allocated.bytes,
                     tree->allocated.variance);
    note_few_samples(profile, "what remains", tree->tracked.bytes + tree->left.bytes,
                     tree->tracked.variance + tree->left.variance);
    note_few_samples(profile, "the peak", tree->peak.tracked.bytes, tree->peak.tracked.variance);
    int64_t resident = tree->peak.resident.bytes;
    if (resident && tree->peak.tracked.bytes > resident + resident / 20 + SAMPLING_SLACK_BYTES)
        profile_add_note(profile,
                         "At most %.1f MB were seen to be resident. Blocks count in full, even if "
                         "they were never written to, or are swapped out.",
                         (double)resident / 1e6);
    int64_t total = MAX(resident, tree->peak.tracked.bytes);
    if (tree->peak.most_bytes > total + MAX(total / 10, 4 * SAMPLING_SLACK_BYTES))
        profile_add_note(profile,
                         "The peak may be up to %.1f MB higher. That much came and went between "
                         "two readings, and may have been files or a parent's pages.",
                         (double)(tree->peak.most_bytes - total) / 1e6);
    int64_t mapped = tree->peak.tracked.in_mappings;
    if (mapped > tree->peak.tracked.bytes / 4 + SAMPLING_SLACK_BYTES)
        profile_add_note(
            profile,
            "%.1f MB of the peak are mappings, under the calls that made them. Those of an "
            "allocator that is linked into the program or a library also hold freed "
            "blocks, and those of other callers.",
            (double)mapped / 1e6);
}
