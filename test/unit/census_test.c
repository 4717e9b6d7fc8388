/* The census against simulated tasks, whose true time at each place is known. */
#include "collect/sources/goroutines/census.h"
#include "suite.h"

#include <stdio.h>

const char suite_name[] = "census";

enum { MAX_TASKS = 50000, PLACES = 1000, ROUNDS = 400, SPAN_NS = 1000, NOWHERE = 0, IDLE = 1 };
enum { RUNNING = PLACES };

static struct {
    uint64_t places[MAX_TASKS];
    double true_ns[PLACES + 1], counted_ns[PLACES];
    double first_round_ns, last_round_ns, of_even_slots_ns;
    bool has_labels;
    size_t reads, additions;
    uint64_t seed;
} world;

static enum sighting read_task(void *data, size_t slot, struct suspended_task *task)
{
    static struct label label = {.key = "slot"};
    world.reads++;
    if (world.has_labels)
        snprintf(label.value, sizeof label.value, "%05zu", slot);
    *task = (struct suspended_task){&world.places[slot], 1, .reason = "", .labels = &label,
                                    .label_count = world.has_labels};
    if (world.places[slot] == RUNNING)
        return SEEN_RUNNING;
    return world.places[slot] == NOWHERE ? SEEN_NOTHING : SEEN_SUSPENDED;
}

static void add_task(const struct task_look *look, const struct suspended_task *task)
{
    ck_assert(task->count > 0);
    world.additions++;
    double time_ns = task->count * (double)look->span_ns;
    world.counted_ns[task->frames[0]] += time_ns;
    world.first_round_ns += look->time_ns == 0 ? time_ns : 0;
    world.last_round_ns += look->time_ns == (ROUNDS - 1) * SPAN_NS ? time_ns : 0;
    if (task->label_count && task->labels->value[4] % 2 == 0)
        world.of_even_slots_ns += time_ns;
}

static void simulate_with(bool has_labels, size_t count,
                          uint64_t (*place_of)(size_t slot, int round))
{
    memset(&world, 0, sizeof world);
    world.has_labels = has_labels;
    struct census *census = census_new((struct census_source){read_task, add_task, NULL});
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t slot = 0; slot < count; slot++)
            world.true_ns[world.places[slot] = place_of(slot, round)] += SPAN_NS;
        census_take(census, count,
                    &(struct task_look){.time_ns = (int64_t)round * SPAN_NS, .span_ns = SPAN_NS});
    }
    census_free(census);
}

static void simulate(size_t count, uint64_t (*place_of)(size_t slot, int round))
{
    simulate_with(false, count, place_of);
}

static void check_place(int place, double tolerance)
{
    ck_assert_double_eq_tol(world.counted_ns[place] / world.true_ns[place], 1, tolerance);
}

/* Places 2, 3 and 4 get a half, a quarter and an eighth. */
static uint64_t any_place(size_t slot, int round)
{
    static const uint64_t choices[] = {2, 2, 2, 2, 3, 3, 4, NOWHERE};
    return choices[next_random(&world.seed) % 8];
}

static uint64_t few_are_busy(size_t slot, int round)
{
    return slot == 77 ? 5 : slot % 500 == 0 ? any_place(slot, round) : IDLE;
}

static uint64_t all_start_running(size_t slot, int round)
{
    return round < 3 ? RUNNING : few_are_busy(slot, round);
}

static uint64_t all_move_once(size_t slot, int round)
{
    return round < ROUNDS / 2 ? 2 : 3;
}

static uint64_t own_place(size_t slot, int round)
{
    return 1 + slot % (PLACES - 1);
}

static uint64_t one_place(size_t slot, int round)
{
    return IDLE;
}

static uint64_t all_end_early(size_t slot, int round)
{
    return round < ROUNDS / 4 ? 2 : NOWHERE;
}

/* Each place is left for good. */
static uint64_t passing_place(size_t slot, int round)
{
    return 1 + 2 * round + slot % 2;
}

START_TEST(a_few_busy_tasks_do_not_drown_among_idle_ones)
{
    simulate(10000, few_are_busy);
    check_place(IDLE, 1e-9);
    check_place(5, 1e-9);
    for (int place = 2; place <= 4; place++)
        check_place(place, 0.05);
    ck_assert_uint_lt(world.reads, 10000 + ROUNDS * 100);
}
END_TEST

START_TEST(a_crowd_that_starts_at_once_takes_no_picks_from_busy_tasks)
{
    simulate(10000, all_start_running);
    check_place(IDLE, 1e-9);
    for (int place = 2; place <= 4; place++)
        check_place(place, 0.05);
}
END_TEST

START_TEST(many_busy_tasks_get_their_shares)
{
    simulate(10000, any_place);
    for (int place = 2; place <= 4; place++)
        check_place(place, 0.05);
    ck_assert_uint_lt(world.reads, 10000 + ROUNDS * 100);
}
END_TEST

START_TEST(tasks_that_move_unseen_are_not_counted_where_they_were)
{
    simulate(10000, all_move_once);
    check_place(2, 0.01);
    check_place(3, 0.01);
}
END_TEST

START_TEST(tasks_and_places_that_are_too_many_for_a_round_lose_no_time)
{
    simulate(MAX_TASKS, own_place);
    for (int place = 1; place < PLACES; place++)
        check_place(place, 1e-9);
    ck_assert_uint_lt(world.additions, ROUNDS * 100);
}
END_TEST

START_TEST(tasks_with_labels_of_their_own_are_not_counted_after_their_end)
{
    simulate_with(true, 10000, all_end_early);
    check_place(2, 0.01);
}
END_TEST

START_TEST(tasks_with_labels_of_their_own_do_not_seem_to_grow)
{
    simulate_with(true, 10000, one_place);
    ck_assert_double_eq_tol(world.first_round_ns, 10000 * SPAN_NS, 1);
    ck_assert_double_eq_tol(world.last_round_ns, 10000 * SPAN_NS, 1);
    ck_assert_double_eq_tol(world.of_even_slots_ns / world.true_ns[IDLE], 0.5, 0.03);
}
END_TEST

START_TEST(places_that_never_recur_add_no_time)
{
    simulate(500, passing_place);
    double counted_ns = 0;
    for (int place = 1; place < PLACES; place++)
        counted_ns += world.counted_ns[place];
    ck_assert_double_eq_tol(counted_ns / (500 * ROUNDS * SPAN_NS), 1, 0.03);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_few_busy_tasks_do_not_drown_among_idle_ones);
    tcase_add_test(tests, a_crowd_that_starts_at_once_takes_no_picks_from_busy_tasks);
    tcase_add_test(tests, many_busy_tasks_get_their_shares);
    tcase_add_test(tests, tasks_that_move_unseen_are_not_counted_where_they_were);
    tcase_add_test(tests, tasks_and_places_that_are_too_many_for_a_round_lose_no_time);
    tcase_add_test(tests, tasks_with_labels_of_their_own_are_not_counted_after_their_end);
    tcase_add_test(tests, tasks_with_labels_of_their_own_do_not_seem_to_grow);
    tcase_add_test(tests, places_that_never_recur_add_no_time);
}
