/* The page that `wick compare` shares with the hosts and tracers of its control run, in which it
 * slows the command on purpose. docs/compare.md says why. Each thread runs into debt as it works,
 * and pays by spinning on its own CPU clock. */
#ifndef WICK_WIRE_SLOWDOWN_H
#define WICK_WIRE_SLOWDOWN_H

#include "common/macros.h"

#include <stdatomic.h>
#include <stdbool.h>

#define SLOWDOWN_VARIABLE "WICK_SLOWDOWN" /* holds the page's path */
#define SLOWDOWN_MOST_DEBT_NS (48 * NS_PER_MS)
#define SLOWDOWN_LEAST_SPIN_NS (4 * NS_PER_MS) /* since each spin disturbs the next sample */

/* Where a thread's clock stood after its last spin. A later thread may take the place over. */
struct slowdown_receipt {
    _Atomic int64_t tid, cpu_ns;
};

enum { SLOWDOWN_RECEIPTS = 256 };

struct slowdown_page {
    /* Written by wick compare: */
    int64_t percent; /* how long a piece of work is to take: 300 is three times as long */
    _Atomic int64_t valid_until_ns; /* is renewed, so that the slowdown ends if wick is killed */

    _Atomic int64_t spun_ns; /* the CPU time that threads have spun away, which no sample has */
    atomic_bool has_traced;
    _Atomic long last_tid;           /* of the thread that had the last tick */
    _Atomic int64_t shared_until_ns; /* until when several threads count as working */
    struct slowdown_receipt receipts[SLOWDOWN_RECEIPTS];
};

struct slowdown_account {
    int64_t cpu_ns; /* the thread's clock, as far as it has been charged or has paid */
    int64_t debt_ns;
};

/* Returns how far the thread's clock has moved. A reading that failed is 0 or less. */
static inline int64_t slowdown_advance(struct slowdown_account *account, int64_t cpu_ns)
{
    int64_t moved_ns = MAX(cpu_ns - account->cpu_ns, 0);
    account->cpu_ns += moved_ns;
    return moved_ns;
}

/* Returns the thread's CPU time that has not been charged yet. One thread may have had other
 * accounts, before an exec or with a tracer, and what it spun for those is no work. */
static inline int64_t slowdown_take_work(struct slowdown_account *account,
                                         const struct slowdown_page *page, long tid, int64_t cpu_ns)
{
    const struct slowdown_receipt *receipt = &page->receipts[(uint32_t)tid % SLOWDOWN_RECEIPTS];
    int64_t paid_ns = receipt->cpu_ns;
    if (receipt->tid == tid && paid_ns <= cpu_ns)
        slowdown_advance(account, paid_ns);
    return slowdown_advance(account, cpu_ns);
}

static inline void slowdown_charge(struct slowdown_account *account,
                                   const struct slowdown_page *page, int64_t worked_ns)
{
    account->debt_ns =
        MIN(account->debt_ns + worked_ns * (page->percent - 100) / 100, SLOWDOWN_MOST_DEBT_NS);
}

/* After a spin that has brought the thread's clock to cpu_ns. Returns how long that was. */
static inline int64_t slowdown_pay(struct slowdown_account *account, struct slowdown_page *page,
                                   long tid, int64_t cpu_ns)
{
    struct slowdown_receipt *receipt = &page->receipts[(uint32_t)tid % SLOWDOWN_RECEIPTS];
    receipt->tid = tid;
    receipt->cpu_ns = cpu_ns;
    int64_t spun_ns = slowdown_advance(account, cpu_ns);
    account->debt_ns -= spun_ns;
    page->spun_ns += spun_ns;
    return spun_ns;
}

#endif
