#include "aggregate/image/long_turn.h"

#include "common/budget.h"

/* The worker may look late, and a sleep goes on after its last look. */
enum { MAX_SLEEP_STRETCH = 4 };

void long_turn_add(struct long_turn *turn, struct turn_part part)
{
    struct turn_part key = {part.stack, part.state, 0, 0};
    struct turn_part *sum = table_at(&turn->parts, table_intern(&turn->parts, &key));
    sum->value += part.value;
    sum->count += part.count;
}

struct times {
    int64_t running, asleep, queued;
};

/* Ticks and the queue are measured, so sleeps get what those leave. */
static struct times fit(struct times seen, int64_t length_ns)
{
    struct times fitted = {.running = MIN(seen.running, length_ns)};
    fitted.queued = MIN(seen.queued, length_ns - fitted.running);
    int64_t rest_ns = length_ns - fitted.running - fitted.queued;
    fitted.asleep = MIN(rest_ns, MAX_SLEEP_STRETCH * seen.asleep);
    int64_t missed_ticks_ns = seen.running / 2 + 2 * rate_interval_ns(0, RATE_LEVELS - 1);
    if (seen.running)
        fitted.running += MIN(rest_ns - fitted.asleep, missed_ticks_ns);
    return fitted;
}

static int64_t share_of(int64_t whole, int64_t part, int64_t of)
{
    return of ? (int64_t)((__int128_t)whole * part / of) : 0;
}

/* Time in the queue belongs to the code that wanted to run. */
static void fit_parts(const struct long_turn *turn, int64_t length_ns, turn_parts *parts)
{
    const struct turn_part *first = turn->parts.items;
    struct times seen = {.queued = turn->queued_ns};
    for (uint32_t i = 0; i < turn->parts.count; i++)
        *(first[i].state == ACTIVITY_RUNNING ? &seen.running : &seen.asleep) += first[i].value;
    struct times fitted = fit(seen, length_ns);
    for (uint32_t i = 0; i < turn->parts.count; i++) {
        struct turn_part part = first[i];
        bool ran = part.state == ACTIVITY_RUNNING;
        int64_t of_ns = ran ? seen.running : seen.asleep;
        if (fitted.queued && (ran || !seen.running))
            vector_push(parts, (struct turn_part){part.stack, ACTIVITY_QUEUED,
                                                  share_of(fitted.queued, part.value, of_ns), 0});
        part.value = share_of(ran ? fitted.running : fitted.asleep, part.value, of_ns);
        vector_push(parts, part);
    }
    if (!seen.running && !seen.asleep)
        vector_push(parts, (struct turn_part){0, ACTIVITY_QUEUED, fitted.queued, 0});
    vector_push(parts,
                (struct turn_part){0, ACTIVITY_OTHER,
                                   length_ns - fitted.running - fitted.asleep - fitted.queued, 0});
}

struct tally {
    int64_t counted, in_loop, outside, loading, parked, unseen, start_up;
};

/* A loop that has yet to poll may do so where the library cannot see it, but Node's does not. */
static bool counts_in_opening(const struct long_turn *turn, struct stack_signs signs)
{
    return signs.is_called_by_runtime ||
           (signs.place == PLACE_IN_LOOP && turn->state == TURN_ENDED);
}

/* Takes out the parts that lie outside the loop. An opening turn's modules may be loaded before the
 * loop runs, so those parts go to the empty list of start-up. */
static struct tally tally_parts(const struct long_turn *turn, const struct profile *profile,
                                turn_parts *parts, turn_parts *start_up)
{
    struct tally tally = {0};
    size_t kept = 0;
    vector_each (part, parts) {
        struct stack_signs signs = stack_signs_of(profile, part->stack, turn->loop);
        bool is_opening = turn->traits & TURN_IS_OPENING;
        bool is_before_loop =
            is_opening && (!counts_in_opening(turn, signs) || signs.loads_modules);
        if (is_opening && counts_in_opening(turn, signs) && signs.loads_modules) {
            vector_push(start_up, *part);
            tally.start_up += part->value;
        }
        bool is_outside = signs.place == PLACE_OUTSIDE || is_before_loop ||
                          (signs.may_handle_exit && turn->is_last);
        tally.outside += is_outside ? part->value : 0;
        if (is_outside || !part->value)
            continue;
        tally.counted += part->value;
        tally.unseen += part->stack ? 0 : part->value;
        tally.in_loop += signs.place == PLACE_IN_LOOP ? part->value : 0;
        tally.loading += signs.loads_modules ? part->value : 0;
        if (part->state == ACTIVITY_CONDITION && !signs.awaits_result)
            tally.parked += part->value;
        parts->items[kept++] = *part;
    }
    parts->count = kept;
    return tally;
}

enum turn_verdict long_turn_judge(const struct long_turn *turn, const struct profile *profile,
                                  int64_t stall_above_ns, turn_parts *parts)
{
    int64_t length_ns = turn->until_ns - turn->start_ns;
    if (length_ns <= MAX(stall_above_ns, turn->reported_ns))
        return TURN_IS_NO_STALL;
    if (turn->traits & TURN_WAS_DISPLACED &&
        (turn->traits & TURN_IS_DISPLACED || turn->state != TURN_ENDED || turn->loop.is_known))
        return TURN_IS_NO_STALL;
    fit_parts(turn, length_ns - turn->reported_ns, parts);
    turn_parts start_up = {0};
    struct tally tally = tally_parts(turn, profile, parts, &start_up);
    int64_t seen_ns = tally.counted - tally.unseen;
    if (turn->reported_ns + (tally.outside > seen_ns ? seen_ns : tally.counted) <= stall_above_ns) {
        vector_free(parts);
        *parts = start_up;
        return tally.start_up > stall_above_ns ? TURN_IS_START_UP : TURN_IS_NO_STALL;
    }
    vector_free(&start_up);
    if (turn->traits & TURN_OF_YOUNG_LOOP && tally.loading > seen_ns / 2)
        return TURN_IS_START_UP;
    if (tally.in_loop > seen_ns / 2)
        return TURN_IS_STALL;
    /* No poll bounds these at both ends, so only a stack could have shown that the loop ran. */
    if (turn->state == TURN_LEFT || turn->traits & TURN_IS_SUSPECTED)
        return TURN_IS_NO_STALL;
    bool is_parked = !(turn->traits & TURN_IN_RHYTHM) && tally.parked > seen_ns / 2;
    return turn->loop.is_known || (turn->traits & TURN_OF_PROVEN_LOOP && !is_parked)
               ? TURN_IS_STALL
               : TURN_IS_OF_POOL_THREAD;
}
