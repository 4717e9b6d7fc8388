#include "aggregate/image/recording.h"

#include "common/budget.h"
#include "util/clock.h"

#define USUAL_LAG_NS (50 * NS_PER_MS) /* of a running thread's samples, behind its clock */

enum { ORIGINS_PER_DETAIL = 1 << 15 };

struct pool {
    string_id program;
    uint32_t entry;
    struct ledger ledger;
};

static void add_unexplained(void *data, const struct unexplained *time)
{
    struct recording *recording = data;
    struct profile *profile = recording->profile;
    struct origin origin = {.program = profile_add_string(profile, time->program),
                            .pid = recording_keeps(recording, DETAIL_IDS) ? time->pid : 0};
    origin_id id = recording_origin(recording, origin, ACTIVITY_RUNNING);
    int64_t time_ns = MAX(time->time_ns - recording->start_ns, 0);
    add_marked_time(profile, MARKER_LOST, id, time_ns, time->lost_ns);
    add_marked_time(profile, MARKER_UNSAMPLED, id, time_ns, time->unsampled_ns);
    recording->is_unwritten = true;
}

void recording_init(struct recording *recording, struct profile *profile, int64_t start_ns)
{
    *recording = (struct recording){
        .profile = profile,
        .symbolizer = symbolizer_new(profile),
        .start_ns = start_ns,
        .pools = TABLE_MAP(struct pool, ledger),
        .accountant = accountant_new(USUAL_LAG_NS + MAX(first_metric(profile)->interval,
                                                        rate_interval_ns(0, RATE_LEVELS - 1)),
                                     add_unexplained, recording),
        .is_unwritten = true,
    };
}

void recording_finish(struct recording *recording)
{
    recording_settle_pools(recording);
    table_clear(&recording->pools);
    heap_tree_free(&recording->heaps);
    accountant_free(recording->accountant);
    symbolizer_free(recording->symbolizer);
}

void recording_add_value(struct recording *recording, enum known_value value, struct sample sample)
{
    size_t number = recording->metric_of[value];
    if (!number || sample.value > MAX_TOTAL - recording->totals[value])
        return;
    recording->totals[value] += sample.value;
    profile_add_sample(recording->profile, &recording->profile->metrics[number], sample);
    recording->is_unwritten = true;
}

origin_id recording_origin(struct recording *recording, struct origin origin,
                           enum thread_activity state)
{
    struct profile *profile = recording->profile;
    if (recording->has_thread_states && !profile_label(profile, origin.labels, STATE_LABEL))
        origin.labels =
            profile_add_label(profile, origin.labels, profile_add_string(profile, STATE_LABEL),
                              profile_add_string(profile, thread_state_names[state]));
    return profile_add_origin(profile, origin);
}

void recording_pool(struct recording *recording, string_id program, uint32_t entry,
                    struct ledger *ledger)
{
    struct pool key = {.program = program, .entry = entry};
    struct pool *pool = table_at(&recording->pools, table_intern(&recording->pools, &key));
    ledger_merge(&pool->ledger, ledger);
    if (ledger_is_due(&pool->ledger))
        ledger_settle(&pool->ledger, recording->profile);
}

void recording_settle_pools(struct recording *recording)
{
    for (uint32_t id = 0; id < recording->pools.count; id++)
        ledger_close(&((struct pool *)table_at(&recording->pools, id))->ledger, recording->profile);
}

bool recording_keeps(struct recording *recording, enum origin_detail detail)
{
    static const char *const names[] = {"process and thread ids", "thread names", "labels"};
    struct profile *profile = recording->profile;
    uint32_t limit = ORIGINS_PER_DETAIL << detail;
    if (profile->origins.count < limit &&
        (detail != DETAIL_LABELS || profile->labels.count < 8 * limit))
        return true;
    profile_add_note(profile, "There were too many %s to keep: later samples go without.",
                     names[detail]);
    return false;
}

int64_t recording_time(const struct recording *recording, int64_t monotonic_ns)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    bool plausible = monotonic_ns >= recording->start_ns - 10 * NS_PER_S && monotonic_ns <= now_ns;
    return MAX((plausible ? monotonic_ns : now_ns) - recording->start_ns, 0);
}
