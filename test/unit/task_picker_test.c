#include "suite.h"

#include "host/python/outside/task_picker.h"

const char suite_name[] = "task picker";

enum place { GONE, IDLE, BUSY, PLACES };
enum { TASKS = 10000, LOOKS = 200 };

static enum place places[TASKS];
static uint32_t tags[TASKS];
static double counted[PLACES];
static uint32_t visits;

static uint64_t visit(uint64_t task, double count)
{
    visits++;
    counted[places[task]] += count;
    return places[task];
}

/* A torn list is listed again. */
static uint32_t look(int listings, bool wants_all)
{
    task_picker_begin(visit);
    while (listings--)
        for (uint64_t task = 0; task < TASKS; task++)
            if (places[task] != GONE)
                task_picker_list(task, tags[task]);
    return task_picker_pick(true, wants_all);
}

static void make_crowd(void)
{
    for (int task = 0; task < TASKS; task++)
        places[task] = task % 1000 == 999 ? BUSY : IDLE;
}

START_TEST(a_dump_counts_each_task_once)
{
    make_crowd();
    ck_assert_uint_eq(look(2, true), TASKS);
    ck_assert_uint_eq(visits, TASKS);
    ck_assert_double_eq(counted[BUSY], 10);
}
END_TEST

START_TEST(a_few_tasks_among_thousands_are_counted_exactly_and_cheaply)
{
    make_crowd();
    look(1, false);
    look(1, false);
    counted[BUSY] = counted[IDLE] = visits = 0;
    for (int i = 0; i < LOOKS; i++) {
        for (int task = 999; task < TASKS; task += 1000)
            tags[task] += i % 2; /* a new task has its address */
        look(1 + i % 3, false);
    }
    ck_assert_double_eq_tol(counted[BUSY], LOOKS * 10, 0.01);
    ck_assert_double_eq_tol(counted[IDLE], LOOKS * (TASKS - 10), 0.01);
    ck_assert_uint_le(visits, LOOKS * 200);
}
END_TEST

START_TEST(totals_have_no_bias_while_tasks_come_move_and_go)
{
    uint64_t seed = 1;
    double truth[PLACES] = {0};
    for (int i = 0; i < LOOKS; i++) {
        for (int task = 0; task < TASKS; task++) {
            if (next_random(&seed) % 4 == 0)
                places[task] = next_random(&seed) % PLACES;
            truth[places[task]]++;
        }
        look(1, false);
    }
    ck_assert_double_eq_tol(counted[BUSY] / truth[BUSY], 1, 0.03);
    ck_assert_double_eq_tol(counted[IDLE] / truth[IDLE], 1, 0.03);
    ck_assert_double_eq(counted[GONE], 0);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_dump_counts_each_task_once);
    tcase_add_test(tests, a_few_tasks_among_thousands_are_counted_exactly_and_cheaply);
    tcase_add_test(tests, totals_have_no_bias_while_tasks_come_move_and_go);
}
