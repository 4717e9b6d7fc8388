/* Relies on the lowest free descriptor while another thread starts threads.
 * A profiler that opens one for each new thread, even for an instant, takes the number. */
#include "common.h"
#include <stdatomic.h>

static atomic_int stop;

DEFINE_HOT_LEAF(hot_short_lived)

static void *brief(void *arg)
{
    hot_short_lived(300000);
    return arg;
}

static void *churn(void *arg)
{
    while (!stop)
        join(start_thread(brief, NULL));
    return arg;
}

int main(void)
{
    int lowest = dup(STDERR_FILENO);
    close(lowest);
    pthread_t thread = start_thread(churn, NULL);
    FOR_CPU_TIME (300 * MS) {
        int fd = dup(STDERR_FILENO);
        CHECK(fd == lowest, "got descriptor %d, not %d", fd, lowest);
        close(fd);
    }
    stop = 1;
    join(thread);
    return ok();
}
