#include "host/signal/slowdown.h"

#include "host/signal/channel.h"
#include "host/signal/kernel.h"
#include "host/signal/thread.h"

/* A thread owes no more, however long it went without a tick. */
#define MOST_DEBT_NS (2 * SLOWDOWN_CYCLE_NS)

enum { STEPS_BETWEEN_LOOKS = 2000 };

struct slowdown_page *slowdown_page;

static SIGNAL_SAFE_TLS struct {
    int64_t cpu_ns; /* the thread's clock, up to which its work is in debt_ns */
    int64_t debt_ns;
} account;

/* Returns how far the thread's clock has moved, up to a cycle. */
static int64_t advance(void)
{
    int64_t before_ns = account.cpu_ns;
    account.cpu_ns = kernel_clock_ns(thread_clock_id(0, THREAD_EXACT));
    if (account.cpu_ns < before_ns) /* this is a forked child, whose clock started anew */
        before_ns = account.debt_ns = 0;
    return MIN(account.cpu_ns - before_ns, SLOWDOWN_CYCLE_NS);
}

void slowdown_spin(struct meter *meter)
{
    struct slowdown_page *page = slowdown_page;
    int64_t worked_ns = advance(), now_ns = monotonic_ns();
    if (channel.paused || account.cpu_ns < 0 || now_ns < 0 || now_ns > page->valid_until_ns)
        return;
    account.debt_ns = MIN(account.debt_ns + worked_ns * (page->percent - 100) / 100, MOST_DEBT_NS);

    /* Of two ticks, the one nearer to the end of the cycle's working part starts the spin. A thread
     * that never runs in the other part pays once it owes a whole cycle. */
    int64_t phase_ns = now_ns % SLOWDOWN_CYCLE_NS, end_ns = now_ns - phase_ns + SLOWDOWN_CYCLE_NS;
    if ((phase_ns + worked_ns / 2) * page->percent < SLOWDOWN_CYCLE_NS * 100 &&
        account.debt_ns < SLOWDOWN_CYCLE_NS)
        return;
    int64_t owed_ns = account.debt_ns;
    while (account.debt_ns > 0 && now_ns >= 0 && now_ns < end_ns) {
        for (volatile int i = 0; i < STEPS_BETWEEN_LOOKS; i++) {
        }
        int64_t spun_ns = advance();
        if (spun_ns < 0)
            return;
        account.debt_ns -= spun_ns;
        page->spun_ns += spun_ns;
        now_ns = monotonic_ns();
    }
    if (account.debt_ns < owed_ns)
        meter_skip(meter, owed_ns - account.debt_ns);
}
