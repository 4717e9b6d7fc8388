/* Two threads set errno, compute without calling anything, and read it back.
 * A handler that makes a failing system call and does not restore errno changes
 * it; so does startup code, as errno must be zero on entry to main. */
#include "common.h"

DEFINE_HOT_LEAF(hot_errno_set)

static void *worker(void *arg)
{
    volatile int *error = &errno;
    int mark = 1000;
    FOR_CPU_TIME (500 * MS) {
        *error = ++mark;
        hot_errno_set(200000);
        CHECK(*error == mark, "errno changed from %d to %d", mark, *error);
    }
    return NULL;
}

int main(void)
{
    int at_startup = errno;
    run_threads(2, worker);
    CHECK(at_startup == 0, "errno was %d on entry to main", at_startup);
    return ok();
}
