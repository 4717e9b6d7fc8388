#include "suite.h"

#include "common/macros.h"
#include "dump/dump.h"

const char suite_name[] = "deadlock";

enum { MAX_THREADS = 9 };

static struct dump new_dump(size_t count)
{
    struct dump dump = {0};
    while (dump.threads.count < count)
        vector_push(&dump.threads, (struct dumped_thread){0});
    return dump;
}

static void free_dump(struct dump *dump)
{
    vector_each (thread, &dump->threads)
        vector_free(&thread->wait.threads);
    vector_free(&dump->threads);
}

START_TEST(a_cycle_is_told_from_what_waits_behind_it)
{
    /* A word for each thread: those that it awaits, then t for a timeout or m if it has moved. A
     * result is D for a thread in a deadlock, s for one behind it, and . for one that can go on. */
    static const struct {
        const char *waits, *result;
        uint32_t count;
    } cases[] = {
        {"0", "D", 1},        {"1 0", "DD", 1},           {"1 0t", "..", 0},
        {"1m 0", "..", 0},    {"1 2 -", "...", 0},        {"1 2 1", "sDD", 1},
        {"1 02 -", "...", 0}, {"1 0 3 2 02", "DDDDs", 2}, {"1 02 3 2", "ssDD", 1},
        {"1 0 0t", "DD.", 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct dump dump = new_dump(strlen(cases[i].result));
        struct dumped_thread *thread = dump.threads.items;
        for (const char *letter = cases[i].waits; *letter; thread += *letter++ == ' ') {
            thread->wait.may_end_anyway |= *letter == 't';
            thread->has_moved |= *letter == 'm';
            if (*letter >= '0' && *letter <= '9')
                vector_push(&thread->wait.threads, *letter - '0');
        }
        dump_find_deadlocks(&dump);
        char result[MAX_THREADS + 1] = "";
        vector_each (each, &dump.threads)
            result[each - dump.threads.items] = each->deadlock ? 'D' : each->is_stuck ? 's' : '.';
        ck_assert_str_eq(result, cases[i].result);
        ck_assert_uint_eq(dump.deadlock_count, cases[i].count);
        free_dump(&dump);
    }
}
END_TEST

/* reach has a bit for each thread that a chain of waits leads to, and for the thread itself. */
static void check_definition(const struct dump *dump, const unsigned *reach, unsigned free_threads)
{
    const struct dumped_thread *threads = dump->threads.items;
    unsigned numbers = 0;
    for (size_t i = 0; i < dump->threads.count; i++) {
        bool is_stuck = !(reach[i] & free_threads), is_member = is_stuck;
        for (size_t j = 0; j < dump->threads.count; j++)
            is_member &= !(reach[i] >> j & 1) || reach[j] == reach[i];
        ck_assert(threads[i].is_stuck == is_stuck && (threads[i].deadlock != 0) == is_member);
        for (size_t j = 0; is_member && j < dump->threads.count; j++)
            if ((threads[j].deadlock == threads[i].deadlock) != (reach[i] >> j & 1))
                ck_abort_msg("threads %zu and %zu are grouped wrongly", i, j);
        numbers |= 1U << threads[i].deadlock;
    }
    ck_assert_uint_eq(numbers | 1, (2U << dump->deadlock_count) - 1);
}

START_TEST(random_waits_agree_with_the_definition)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        size_t count = 1 + next_random(&seed) % MAX_THREADS;
        struct dump dump = new_dump(count);
        unsigned reach[MAX_THREADS] = {0}, free_threads = 0;
        for (size_t i = 0; i < count; i++) {
            struct dumped_wait *wait = &dump.threads.items[i].wait;
            reach[i] = 1U << i;
            for (uint64_t edges = (next_random(&seed) % 12 + 7) / 8; edges > 0; edges--) {
                uint32_t other = next_random(&seed) % count;
                vector_push(&wait->threads, other);
                reach[i] |= 1U << other;
            }
            wait->may_end_anyway = next_random(&seed) % 16 == 0;
            free_threads |= (unsigned)(wait->may_end_anyway || !wait->threads.count) << i;
        }
        for (size_t through = 0; through < count; through++)
            for (size_t i = 0; i < count; i++)
                reach[i] |= reach[i] >> through & 1 ? reach[through] : 0;
        dump_find_deadlocks(&dump);
        check_definition(&dump, reach, free_threads);
        free_dump(&dump);
    }
}
END_TEST

START_TEST(a_kernel_thread_is_known_by_its_flag)
{
    char kernels[] = "9 (kworker/0:1) I 2 0 0 0 -1 69238880 0 0 0 0 0 7 0 0 20 0 1 0 5 0 0 1 0 0 0";
    char zombie[] = "9 (kworker/0:1) Z 8 8 8 0 -1 4227148 0 0 0 0 0 7 0 0 20 0 1 0 5 0 0 1 0 0 0";
    ck_assert(proc_parse_task_status(kernels).is_kernels);
    ck_assert(!proc_parse_task_status(zombie).is_kernels);
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_kernel_thread_is_known_by_its_flag);
    tcase_add_test(tests, a_cycle_is_told_from_what_waits_behind_it);
    tcase_add_test(tests, random_waits_agree_with_the_definition);
}
