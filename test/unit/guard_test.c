#include "suite.h"

#include "common/macros.h"
#include "symbolize/guard.h"

#include <signal.h>
#include <stdlib.h>

const char suite_name[] = "guard";

static volatile bool goes_on = true;

static void recurse(void *above)
{
    volatile char frame[256] = {0};
    if (goes_on)
        recurse((void *)frame);
    frame[0] = above != NULL;
}

static void give_up(void *unused)
{
    abort();
}

static void trap(void *unused)
{
    __builtin_trap();
}

static void spin(void *unused)
{
    while (goes_on)
        continue;
}

static void count(void *runs)
{
    ++*(int *)runs;
}

static void (*const mishaps[])(void *) = {recurse, give_up, trap, spin};

START_TEST(work_goes_on_after_any_mishap)
{
    int runs = 0;
    guard_patience_ns = 100 * NS_PER_MS;
    for (int i = 0; i < 2; i++) {
        ck_assert(!guard_run(mishaps[_i], NULL));
        ck_assert(guard_run(count, &runs));
    }
    ck_assert_int_eq(runs, 2);
}
END_TEST

START_TEST(an_abort_outside_is_not_hidden)
{
    guard_run(count, &(int){0});
    abort();
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, work_goes_on_after_any_mishap, 0, COUNT_OF(mishaps));
    tcase_add_test_raise_signal(tests, an_abort_outside_is_not_hidden, SIGABRT);
}
