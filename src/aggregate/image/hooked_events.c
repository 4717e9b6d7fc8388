#include "aggregate/image/hooked_events.h"

#include "common/macros.h"

struct open_wait {
    uint32_t thread;
    bool is_counted;  /* in an earlier period */
    int64_t start_ns; /* CLOCK_MONOTONIC */
    struct sample sample;
};

static struct sample valued(struct sample sample, int64_t value)
{
    sample.value = value;
    return sample;
}

static void add_value(void *recording, enum known_value value, struct sample sample)
{
    recording_add_value(recording, value, sample);
}

static void repair_heap(struct hooked_events *events)
{
    events->lost_frees = events->ring.control->lost_frees;
    live_heap_keep_only(&events->heap, ring_used_slots(&events->ring),
                        events->ring.cell_count * SLOTS_PER_CELL);
}

static void add_allocation(struct hooked_events *events, const struct sample_record *record,
                           struct sample sample)
{
    if (!(record->header.flags & SAMPLE_ONLY_FOR_LIVE)) {
        add_value(events->recording, VALUE_ALLOC_SPACE, sample);
        add_value(events->recording, VALUE_ALLOC_OBJECTS, valued(sample, record->event_count));
        if (events->recording->metric_of[VALUE_ALLOC_SPACE])
            heap_tree_count_allocation(&events->recording->heaps, sample.value,
                                       record->event_count);
    }
    bool is_mapping = record->slot >= FIRST_MAPPING_SLOT && record->slot != NO_SLOT;
    if (!is_mapping && record->slot >= events->ring.cell_count * SLOTS_PER_CELL)
        return;
    bool may_be_garbage = record->header.flags & SAMPLE_COLLECTABLE;
    uint32_t site = may_be_garbage ? survival_site(events->recording->profile, sample.stack) : 0;
    live_heap_add(
        &events->heap,
        (struct live_block){.slot = record->slot,
                            .objects = record->event_count,
                            .site = site,
                            .is_in_runtime_heap = record->header.flags &
                                                  (SAMPLE_COLLECTABLE | SAMPLE_IN_RUNTIME_HEAP),
                            .sample = sample},
        may_be_garbage);
    if (events->ring.control->lost_frees != events->lost_frees)
        repair_heap(events);
}

static void add_wait(struct hooked_events *events, const struct sample_record *record,
                     struct sample sample)
{
    /* Not before the first wait, since a profile that has only notes cannot be compared. */
    profile_add_note(events->recording->profile,
                     "In native code and Java, taking a lock back at the end of a condition's wait "
                     "is not timed.");
    if (sample.value) {
        add_value(events->recording, VALUE_DELAY, sample);
        add_value(events->recording, VALUE_CONTENTIONS, valued(sample, record->event_count));
        return;
    }
    struct open_wait wait = {record->header.id, false, record->time_ns, sample};
    events->open_waits = events->open_waits ?: id_table_new(free);
    htab_remove_elt(events->open_waits, &wait);
    *htab_find_slot(events->open_waits, &wait, INSERT) = xmemdup(&wait, sizeof wait, sizeof wait);
}

void hooked_events_add_sample(struct hooked_events *events, const struct sample_record *record,
                              struct sample sample)
{
    if (record->header.flags & SAMPLE_ALLOCATION)
        add_allocation(events, record, sample);
    else
        add_wait(events, record, sample);
}

struct visit {
    const struct recording *recording;
    int64_t now_ns;
    value_visitor *function;
    void *data;
};

static int visit_wait(void **entry, void *data)
{
    const struct visit *visit = data;
    const struct open_wait *wait = *entry;
    int64_t lasted_ns = recording_time(visit->recording, visit->now_ns) -
                        recording_time(visit->recording, wait->start_ns);
    if (lasted_ns > 0)
        visit->function(visit->data, VALUE_DELAY, valued(wait->sample, lasted_ns));
    if (!wait->is_counted)
        visit->function(visit->data, VALUE_CONTENTIONS, valued(wait->sample, 1));
    return 1;
}

static void end_wait(struct hooked_events *events, const struct record *record)
{
    void **entry =
        events->open_waits ? htab_find_slot(events->open_waits, &record->id, NO_INSERT) : NULL;
    if (!entry)
        return;
    if (record->type == RECORD_WAIT_END)
        visit_wait(entry, &(struct visit){events->recording,
                                          ((const struct wait_end_record *)record)->time_ns,
                                          .function = add_value, .data = events->recording});
    htab_clear_slot(events->open_waits, entry);
}

static void resize_block(struct live_heap *heap, const struct block_size_record *record)
{
    if (record->resident_bytes == MAPPING_ENDED)
        live_heap_free_block(heap, record->header.id);
    else
        live_heap_resize_block(heap, record->header.id,
                               MIN(record->resident_bytes, MAX_TOTAL >> 20));
}

static void count_survivors(struct live_heap *heap, const struct record *record)
{
    heap->hides_deaths = record->flags & SURVIVAL_HIDES_DEATHS;
    live_heap_count_survivors(heap, record->id);
}

static origin_id origin_of_process(const struct hooked_events *events)
{
    return profile_add_origin(events->recording->profile, *events->origin);
}

static void set_resident(struct hooked_events *events, const struct resident_record *record)
{
    struct resident_memory resident = {.bytes = record->bytes,
                                       .handed_down_bytes = record->handed_down_bytes,
                                       .high_water = record->high_water};
    memcpy(resident.by_cause, record->by_cause, sizeof resident.by_cause);
    live_heap_set_resident(&events->heap, &resident,
                           (struct spike){record->least_spike_bytes, record->most_spike_bytes},
                           origin_of_process(events),
                           recording_time(events->recording, record->time_ns));
}

void hooked_events_apply(struct hooked_events *events, const struct record *record)
{
    if (record->type == RECORD_FREE)
        live_heap_free_block(&events->heap, record->id);
    else if (record->type == RECORD_SURVIVAL)
        count_survivors(&events->heap, record);
    else if (record->type == RECORD_BLOCK_SIZE)
        resize_block(&events->heap, (const void *)record);
    else if (record->type == RECORD_RESIDENT)
        set_resident(events, (const void *)record);
    else if (record->type == RECORD_MEASURE) /* only that of an exit comes this far */
        live_heap_leave_tree(&events->heap);
    else if (record->type == RECORD_WAIT_END || record->type == RECORD_THREAD_END)
        end_wait(events, record);
}

static void add_loss(struct recording *recording, enum known_value value, struct origin origin,
                     int64_t total, int64_t *dealt_with)
{
    struct profile *profile = recording->profile;
    if (total <= *dealt_with || total > MAX_TOTAL >> 16)
        return;
    frame_id marker = profile_add_named_frame(profile, MARKER_LOST, FUNCTION_MARKER);
    add_value(recording, value,
              (struct sample){profile_add_stack(profile, 0, marker),
                              profile_add_origin(profile, origin), recording_time(recording, 0),
                              total - *dealt_with, 0});
    *dealt_with = total;
}

void hooked_events_settle(struct hooked_events *events)
{
    struct origin origin = *events->origin;
    const struct ring_control *control = events->ring.control;
    if (!control)
        return;
    add_loss(events->recording, VALUE_ALLOC_SPACE, origin, control->lost_bytes,
             &events->lost_bytes);
    add_loss(events->recording, VALUE_DELAY, origin, control->lost_wait_ns, &events->lost_wait_ns);
    if (events->heap.blocks || events->heap.resident.bytes)
        origin_of_process(events); /* now, since the profile must not grow during a snapshot */
    /* Always, since a block may have come in after its free was dealt with. */
    if (control->lost_frees)
        repair_heap(events);
    if (events->lost_bytes && events->heap.blocks)
        profile_add_note(
            events->recording->profile,
            "The live heap is too low by the blocks that a full buffer dropped. Raise --period.");
}

void hooked_events_visit_open(struct hooked_events *events, int64_t now_ns, value_visitor *visit,
                              void *data)
{
    const struct ring_control *control = events->ring.control;
    bool has_called_exec = control && control->left_at_ns && !control->has_exited;
    struct visit all = {events->recording, now_ns, visit, data};
    if (!has_called_exec && (events->heap.blocks || events->heap.resident.bytes))
        heap_values_in_use(&events->heap, origin_of_process(events),
                           (struct value_sink){events->recording->profile, visit, data});
    if (events->open_waits)
        htab_traverse_noresize(events->open_waits, visit_wait, &all);
}

static int restart_wait(void **entry, void *end_ns)
{
    struct open_wait *wait = *entry;
    wait->start_ns = MAX(wait->start_ns, *(int64_t *)end_ns);
    wait->sample.time_ns = 0;
    wait->is_counted = true;
    return 1;
}

static void move_to_start(void *unused, struct live_block *block, bool is_live, bool was_at_peak)
{
    block->sample.time_ns = 0;
}

void hooked_events_end_period(struct hooked_events *events, int64_t end_ns)
{
    live_heap_visit(&events->heap, move_to_start, NULL);
    if (events->open_waits)
        htab_traverse_noresize(events->open_waits, restart_wait, &end_ns);
}

static void carry_sample(struct compaction *compaction, struct sample *sample)
{
    sample->stack = carry_stack(compaction, sample->stack);
    sample->origin = carry_origin_id(compaction, sample->origin);
}

static void carry_block(void *compaction, struct live_block *block, bool is_live, bool was_at_peak)
{
    carry_sample(compaction, &block->sample);
}

static int carry_wait(void **entry, void *compaction)
{
    carry_sample(compaction, &((struct open_wait *)*entry)->sample);
    return 1;
}

void hooked_events_carry(struct hooked_events *events, struct compaction *compaction)
{
    live_heap_visit(&events->heap, carry_block, compaction);
    survival_forget_sites(&events->heap.survival); /* since their functions have new ids */
    if (events->open_waits)
        htab_traverse_noresize(events->open_waits, carry_wait, compaction);
}

void hooked_events_end(struct hooked_events *events, int64_t end_ns)
{
    /* If nothing has happened since the last write, that has all this already. */
    bool is_unwritten = events->recording->is_unwritten;
    hooked_events_visit_open(events, end_ns, add_value, events->recording);
    events->recording->is_unwritten = is_unwritten || events->open_waits;
    if (events->heap.unproven.count && !events->heap.survival.collections)
        profile_add_note(
            events->recording->profile,
            "No object counts as live until a garbage collection has spared it, and none has.");
    live_heap_clear(&events->heap);
    if (events->open_waits)
        htab_delete(events->open_waits);
}
