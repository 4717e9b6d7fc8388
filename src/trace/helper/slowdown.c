#include "trace/helper/slowdown.h"

#include "ptrace/borrow.h"
#include "ptrace/filters.h"
#include "util/clock.h"
#include "wire/slowdown.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* A step takes about a cycle of the processor. A second spin makes up for what the first lacks. */
enum { STEPS_PER_NS = 2, MOST_SPINS = 2 };

static struct slowdown_page *page;

static void map_page(void)
{
    const char *path = secure_getenv(SLOWDOWN_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    void *address = lseek(fd, 0, SEEK_END) == sizeof *page
                        ? mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                        : MAP_FAILED;
    page = address == MAP_FAILED ? NULL : address;
    close(fd);
}

bool slowdown_is_on(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_page);
    return page && clock_ns(CLOCK_MONOTONIC) <= page->valid_until_ns;
}

enum tracer_state slowdown_spin_traced(struct traced_thread *thread)
{
    if (!slowdown_is_on())
        return TRACER_RUNNING;
    page->has_traced = true;
    struct slowdown_account *account = &thread->slowdown;
    struct borrowed_thread borrowed;
    /* Work from before the timer is not charged. One late spin for it would seem to have slowed a
     * loop that had already run its time. */
    slowdown_advance(account, thread->start_cpu_ns);
    pid_t tid = thread->tracee.tid;
    slowdown_charge(account, page, slowdown_take_work(account, page, tid, thread_cpu_ns(thread)));
    if (account->debt_ns < SLOWDOWN_LEAST_SPIN_NS || !filters_allow_detours(tid) ||
        !borrow_begin(&borrowed, &thread->tracee, 0))
        return TRACER_RUNNING;
    for (int spins = 0; spins < MOST_SPINS && account->debt_ns >= NS_PER_MS; spins++) {
        borrow_spin(&borrowed, account->debt_ns * STEPS_PER_NS);
        int64_t spun_ns = slowdown_pay(account, page, tid, thread_cpu_ns(thread));
        thread->start_cpu_ns += spun_ns; /* so that no sample stands for it */
    }
    return status_stops_job(borrow_end(&borrowed)) ? TRACER_SAW_STOP : TRACER_RUNNING;
}
