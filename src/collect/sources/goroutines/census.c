#include "collect/sources/goroutines/census.h"

#include "common/macros.h"
#include "util/clock.h"

#include <math.h>

#define LIVELY_NS (5 * NS_PER_S) /* after a task has moved */

/* In one round: */
enum { LIVELY_PICKS = 48, STILL_PICKS = 24, MAX_NEW_PICKS = 20000, MAX_PLACES_ADDED = 64 };

enum { MAX_EMPTY_PLACES = 4096, SEARCHED_SHARES = 32 };

/* A new task is read in every round until it first waits, or so many times. Thousands that start at
 * once would otherwise pass for lively, and take the picks from those that are. */
enum { STARTING_READS = 8 };

/* Slots that have the same chance to be picked. A round then costs nothing for those that are not.
 */
typedef VECTOR(size_t) slot_group;

struct pick {
    size_t slot;
    double chance;
};

struct label_set {
    struct label *items;
    size_t count;
};

/* Time at a place that is yet to be added. */
struct share {
    struct label_set labels;
    double time_ns;
};

/* A stack with its reason. Labels do not tell places apart, since each request may have its own,
 * and a place that one task visits once could never make up for a correction. */
struct place {
    struct suspended_task task;
    hashval_t hash;
    size_t population;
    slot_group still; /* the part of its population that is not lively */
    double still_ns;  /* theirs in this round */
    double debt_ns;   /* of corrections that later time must make up for */
    VECTOR(struct share) shares;
};

struct member {
    struct place *place;
    struct label_set labels;
    int64_t lively_until_ns;
    int starting_reads; /* that it has left */
    slot_group *group;
    size_t index; /* in that */
};

struct census {
    struct census_source source;
    VECTOR(struct member) members;
    VECTOR(struct place *) places;
    htab_t index;         /* of those */
    struct place nowhere; /* of empty slots, and of tasks that run */
    int64_t backlog_ns;   /* how long new slots have waited, since too many came at once */
    slot_group starting, lively;
    VECTOR(struct pick) picks; /* of this round */
    size_t next_added;
    unsigned short seed[3];
    struct task_look last_look;
};

static size_t frame_bytes(const struct suspended_task *task)
{
    return task->frame_count * sizeof *task->frames;
}

static struct label_set copy_labels(const struct label *labels, size_t count)
{
    size_t size = count * sizeof *labels;
    return (struct label_set){count ? xmemdup(labels, size, size) : NULL, count};
}

static bool has_labels(struct label_set set, const struct label *labels, size_t count)
{
    return set.count == count && (!count || memcmp(set.items, labels, count * sizeof *labels) == 0);
}

static hashval_t hash_of_place(const void *place)
{
    return ((const struct place *)place)->hash;
}

static int is_same_place(const void *left, const void *right)
{
    const struct suspended_task *a = &((const struct place *)left)->task;
    const struct suspended_task *b = &((const struct place *)right)->task;
    return a->frame_count == b->frame_count && a->is_idle == b->is_idle &&
           strcmp(a->reason, b->reason) == 0 && memcmp(a->frames, b->frames, frame_bytes(a)) == 0;
}

static void free_place(void *data)
{
    struct place *place = data;
    free((void *)place->task.frames);
    free((void *)place->task.reason);
    vector_free(&place->still);
    vector_free(&place->shares);
    free(place);
}

struct census *census_new(struct census_source source)
{
    struct census *census = xcalloc(1, sizeof *census);
    census->source = source;
    census->index = htab_create(0, hash_of_place, is_same_place, free_place);
    return census;
}

static struct place *intern_place(struct census *census, const struct suspended_task *task)
{
    struct place key = {
        {task->frames, task->frame_count, .reason = task->reason, .is_idle = task->is_idle},
        .hash = hash_bytes(task->frames, frame_bytes(task))};
    void **slot = htab_find_slot(census->index, &key, INSERT);
    if (!*slot) {
        key.task.frames = xmemdup(task->frames, frame_bytes(task), frame_bytes(task));
        key.task.reason = xstrdup(task->reason);
        *slot = xmemdup(&key, sizeof key, sizeof key);
        vector_push(&census->places, *slot);
    }
    return *slot;
}

/* Moves the slot to the group that it now belongs in. The last of its old group takes its index. */
static void regroup(struct census *census, size_t slot, int64_t time_ns)
{
    struct member *member = &census->members.items[slot];
    slot_group *group = member->starting_reads              ? &census->starting
                        : member->lively_until_ns > time_ns ? &census->lively
                                                            : &member->place->still;
    if (group == member->group)
        return;
    if (member->group) {
        size_t last = member->group->items[--member->group->count];
        member->group->items[member->index] = last;
        census->members.items[last].index = member->index;
    }
    member->group = group;
    member->index = group->count;
    vector_push(group, slot);
}

/* Gives time to the member's place and labels, once that place's debt is paid. */
static void credit(struct census *census, const struct member *member, double time_ns)
{
    struct place *place = member->place;
    double paid_ns = MIN(time_ns, place->debt_ns);
    place->debt_ns -= paid_ns;
    time_ns -= paid_ns;
    if (place == &census->nowhere || time_ns <= 0)
        return;
    const struct label_set *labels = &member->labels;
    for (size_t back = 1; back <= MIN(place->shares.count, SEARCHED_SHARES); back++) {
        struct share *share = &place->shares.items[place->shares.count - back];
        if (has_labels(share->labels, labels->items, labels->count)) {
            share->time_ns += time_ns;
            return;
        }
    }
    vector_push(&place->shares, (struct share){copy_labels(labels->items, labels->count), time_ns});
}

/* Returns whether the member's place or labels are new. */
static bool settle(struct member *member, struct place *place, const struct suspended_task *task)
{
    if (place == member->place && has_labels(member->labels, task->labels, task->label_count))
        return false;
    member->place->population--;
    member->place = place;
    place->population++;
    free(member->labels.items);
    member->labels = copy_labels(task->labels, task->label_count);
    return true;
}

/* The task stands for so much time. That of a still task is counted already, where it was. */
static void visit(struct census *census, size_t slot, double weight_ns,
                  const struct task_look *look)
{
    struct member *member = &census->members.items[slot];
    struct place *before = member->place;
    bool was_still = member->group == &before->still, has_moved = false;
    struct suspended_task task = {0};
    enum sighting sighting = census->source.read(census->source.data, slot, &task);
    if (sighting == SEEN_SUSPENDED)
        has_moved = settle(member, intern_place(census, &task), &task);
    else if (sighting != SEEN_UNMOVED)
        has_moved = settle(member, &census->nowhere, &(struct suspended_task){0});
    if (was_still && has_moved)
        before->still_ns -= weight_ns;
    if (!was_still || has_moved)
        credit(census, member, weight_ns);

    bool was_starting = member->starting_reads;
    member->starting_reads = sighting == SEEN_RUNNING ? MAX(member->starting_reads - 1, 0) : 0;
    if ((has_moved && !was_starting) || (sighting == SEEN_RUNNING && !member->starting_reads))
        member->lively_until_ns = look->time_ns + LIVELY_NS;
    regroup(census, slot, look->time_ns);
}

/* Takes evenly spaced slots, one of each so many. From a random start, each has just that chance.
 */
static void pick_from(struct census *census, const slot_group *group, double spacing)
{
    spacing = MAX(spacing, 1);
    double start = erand48(census->seed);
    for (size_t n = 0, at; (at = (size_t)((start + (double)n) * spacing)) < group->count; n++)
        vector_push(&census->picks, (struct pick){group->items[at], 1 / spacing});
}

/* A place gets its share of the picks by its population, or an equal share if that is more. */
static void pick_still(struct census *census, const struct place *place, size_t place_count,
                       double picks)
{
    size_t still_count = census->members.count - census->starting.count - census->lively.count;
    pick_from(census, &place->still,
              (double)MIN(still_count, place_count * place->still.count) / picks);
}

static void visit_known_slots(struct census *census, const struct task_look *look)
{
    size_t place_count = census->nowhere.still.count > 0;
    vector_each (place, &census->places) {
        place_count += (*place)->still.count > 0;
        (*place)->still_ns = (double)(*place)->still.count * (double)look->span_ns;
    }

    /* A visit changes the groups, so all picks are made first. */
    census->picks.count = 0;
    double still_picks = look->wants_all ? INFINITY : STILL_PICKS;
    pick_still(census, &census->nowhere, place_count, still_picks);
    vector_each (place, &census->places)
        pick_still(census, *place, place_count, still_picks);
    pick_from(census, &census->starting,
              look->wants_all ? 1 : (double)census->starting.count / MAX_NEW_PICKS);
    pick_from(census, &census->lively,
              look->wants_all ? 1 : (double)census->lively.count / LIVELY_PICKS);
    vector_each (pick, &census->picks)
        visit(census, pick->slot, (double)look->span_ns / pick->chance, look);
}

/* The time of a place's still tasks goes to the labels of a fair pick of them. */
static void credit_still(struct census *census, struct place *place)
{
    if (place->still_ns <= 0) {
        place->debt_ns -= place->still_ns;
        return;
    }
    census->picks.count = 0;
    pick_from(census, &place->still, (double)place->still.count / STILL_PICKS);
    vector_each (pick, &census->picks)
        credit(census, &census->members.items[pick->slot],
               place->still_ns / (double)census->picks.count);
}

static void add_slots(struct census *census, size_t slot_count, const struct task_look *look)
{
    size_t end =
        look->wants_all ? slot_count : MIN(slot_count, census->members.count + MAX_NEW_PICKS);
    for (size_t slot = census->members.count; slot < end; slot++) {
        vector_push(&census->members,
                    (struct member){.place = &census->nowhere, .starting_reads = STARTING_READS});
        census->nowhere.population++;
        visit(census, slot, (double)(census->backlog_ns + look->span_ns), look);
    }
    census->backlog_ns = end < slot_count ? census->backlog_ns + look->span_ns : 0;
}

static void add_places(struct census *census, size_t most, const struct task_look *look)
{
    for (size_t left = census->places.count; left && most && look->span_ns > 0; left--) {
        struct place *place = census->places.items[census->next_added++ % census->places.count];
        most -= place->shares.count > 0;
        vector_each (share, &place->shares) {
            struct suspended_task task = place->task;
            task.count = share->time_ns / (double)look->span_ns;
            task.labels = share->labels.items;
            task.label_count = share->labels.count;
            census->source.add(look, &task);
            free(share->labels.items);
        }
        place->shares.count = 0;
    }
}

static bool is_empty(const struct place *place)
{
    return !place->population && !place->shares.count;
}

static void forget_empty_places(struct census *census)
{
    size_t kept = 0;
    vector_each (place, &census->places)
        if (is_empty(*place))
            htab_remove_elt(census->index, *place);
        else
            census->places.items[kept++] = *place;
    census->places.count = kept;
}

void census_take(struct census *census, size_t slot_count, struct task_look *look)
{
    visit_known_slots(census, look);
    size_t empty_count = 0;
    vector_each (place, &census->places) {
        credit_still(census, *place);
        empty_count += is_empty(*place);
    }
    if (empty_count > MAX_EMPTY_PLACES)
        forget_empty_places(census);
    add_slots(census, slot_count, look);
    add_places(census, look->wants_all ? SIZE_MAX : MAX_PLACES_ADDED, look);
    look->task_count += census->members.count - census->nowhere.population;
    census->last_look = *look;
}

void census_free(struct census *census)
{
    add_places(census, SIZE_MAX, &census->last_look);
    htab_delete(census->index);
    vector_free(&census->places);
    vector_each (member, &census->members)
        free(member->labels.items);
    vector_free(&census->members);
    vector_free(&census->nowhere.still);
    vector_free(&census->starting);
    vector_free(&census->lively);
    vector_free(&census->picks);
    free(census);
}
