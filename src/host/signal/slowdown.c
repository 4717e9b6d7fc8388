#include "host/signal/slowdown.h"

#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"
#include "host/signal/thread.h"

/* Several threads are held up in the same part of each cycle of the monotonic clock. They thus run
 * side by side as they always do, and contend for locks and caches as much. */
#define CYCLE_NS (24 * NS_PER_MS)

/* A spin has a cost of its own, which would dwarf less work than this. */
#define LEAST_WORK_FOR_CLOCK_NS (8 * NS_PER_US)

enum { STEPS_BETWEEN_LOOKS = 2000 };

struct slowdown_page *slowdown_page;

static SIGNAL_SAFE_TLS struct slowdown_account account;
/* These two differ in a forked child, whose clock starts anew. */
static SIGNAL_SAFE_TLS long account_tid, ticked_tid;
static SIGNAL_SAFE_TLS int64_t paid_for_clock_ns; /* when it last did */
static SIGNAL_SAFE_TLS bool is_spinning;          /* outside the handler */
static SIGNAL_SAFE_TLS bool has_spun_past_tick;

static int64_t read_clock(void)
{
    return kernel_clock_ns(thread_clock_id(0, THREAD_EXACT));
}

static bool is_in_force(void)
{
    int64_t now_ns = monotonic_ns();
    return !channel.paused && now_ns >= 0 && now_ns <= slowdown_page->valid_until_ns;
}

static bool is_tick_pending(void)
{
    uint64_t pending = 0;
    kernel_call(SYS_rt_sigpending, &pending, sizeof pending);
    return pending >> (host_signals.tick - 1) & 1;
}

static void pay(struct meter *meter, int64_t left_ns)
{
    int64_t spun_ns = 0;
    for (int64_t cpu_ns = 0; account.debt_ns > left_ns && cpu_ns >= 0 && is_in_force();) {
        for (volatile int i = 0; i < STEPS_BETWEEN_LOOKS; i++) {
        }
        spun_ns += slowdown_pay(&account, slowdown_page, account_tid, cpu_ns = read_clock());
    }
    if (spun_ns && meter) {
        meter_skip(meter, spun_ns);
        has_spun_past_tick = is_tick_pending();
    }
}

static int64_t take_new_work(long tid)
{
    int64_t cpu_ns = read_clock();
    if (tid != account_tid && (account_tid || cpu_ns < account.cpu_ns))
        account = (struct slowdown_account){0};
    account_tid = tid;
    return slowdown_take_work(&account, slowdown_page, tid, cpu_ns);
}

static void pay_outside_handler(struct meter *meter)
{
    is_spinning = true;
    atomic_signal_fence(memory_order_seq_cst);
    int64_t worked_ns = take_new_work(kernel_call(SYS_gettid));
    if (is_in_force())
        slowdown_charge(&account, slowdown_page, worked_ns);
    pay(meter, 0);
    atomic_signal_fence(memory_order_seq_cst);
    is_spinning = false;
}

void slowdown_spin_for_start(void)
{
    pay_outside_handler(NULL);
}

void slowdown_spin_for_clock(void)
{
    struct thread *thread = current_thread;
    if (!thread || thread->is_sampling || is_spinning ||
        quick_monotonic_ns() - paid_for_clock_ns < LEAST_WORK_FOR_CLOCK_NS)
        return;
    pay_outside_handler(&thread->meter);
    paid_for_clock_ns = quick_monotonic_ns();
}

/* Of two ticks, the one nearer to the end of the cycle's working part starts the spin. A thread
 * that never runs in the other part pays once it owes a whole cycle, and a young one before it can
 * end. */
static bool is_time_to_pay(int64_t worked_ns)
{
    int64_t phase_ns = monotonic_ns() % CYCLE_NS + worked_ns / 2;
    return account.debt_ns >= SLOWDOWN_LEAST_SPIN_NS &&
           (phase_ns * slowdown_page->percent >= CYCLE_NS * 100 || account.debt_ns >= CYCLE_NS ||
            account.cpu_ns < 4 * CYCLE_NS);
}

/* A thread's first tick does not count, since it may have taken over from one that has ended. */
static bool works_alone(long tid, bool is_first)
{
    int64_t now_ns = monotonic_ns();
    if (atomic_exchange(&slowdown_page->last_tid, tid) != tid && !is_first)
        slowdown_page->shared_until_ns = now_ns + 2 * CYCLE_NS;
    return now_ns > slowdown_page->shared_until_ns;
}

bool slowdown_caused(struct tick tick)
{
    bool is_caused = is_spinning || (has_spun_past_tick && tick.is_perf);
    has_spun_past_tick = false;
    return is_caused;
}

void slowdown_spin(struct meter *meter, struct tick tick)
{
    long tid = kernel_call(SYS_gettid);
    bool is_first = tid != ticked_tid;
    ticked_tid = tid;
    int64_t worked_ns = take_new_work(tid);
    if (!is_in_force())
        return;
    /* A timer's first tick also stands for the threads that end before they meet one. */
    if (is_first && !meter->has_perf)
        worked_ns = MAX(worked_ns, channel.tick_ns);
    slowdown_charge(&account, slowdown_page, worked_ns);
    /* A lone thread pays at each perf tick, or a loop that is timed over a moment would fit between
     * two spins. It pays whole intervals, so that the next tick comes after a whole one of work. */
    if (works_alone(tid, is_first) && tick.is_perf)
        pay(meter, MAX(account.debt_ns, 0) % rate_perf_period_ns(channel.interval_ns, tick.level));
    else if (is_first || is_time_to_pay(worked_ns))
        pay(meter, 0);
}
