#include "host/hooks/waits.h"

#include "host/hooks/rate_limit.h"
#include "host/signal/kernel.h"
#include "host/signal/sample.h"
#include "host/signal/unknown_filter.h"
#include "host/signal/unwind/memory.h"
#include "wire/thread_activity.h"

/* Over the rate limit, waits are summed until they fill an interval, and the sum goes to the stack
 * of the last of them. */
static SIGNAL_SAFE_TLS struct {
    int64_t spent_until_ns;
    struct unsent {
        int64_t ns;
        uint32_t count;
    } unsent[WAIT_IN_POLL + 1];
} thinning;

static bool enter(void)
{
    return channel.times_locks && !channel.paused &&
           !(current_thread && current_thread->is_sampling) && channel_enter();
}

bool waits_may_peek(const char *note)
{
    static _Atomic uint32_t noted_epoch;
    if (!enter())
        return false;
    unknown_filter_check_first();
    bool is_safe = memory_copies_by_kernel(kernel_call(SYS_gettid));
    if (!is_safe)
        channel_note_once(&noted_epoch, note);
    channel_leave();
    return is_safe;
}

static bool send_wait(enum wait_kind kind, int64_t start_ns, struct unsent waits, uint32_t subject)
{
    static const uint16_t flags[] = {[WAIT_MAYBE_IDLE] = SAMPLE_MAYBE_IDLE,
                                     [WAIT_IN_POLL] =
                                         SAMPLE_MAYBE_IDLE | ACTIVITY_SOCKET << SAMPLE_STATE_SHIFT};
    return sample_event(
        &(struct sample_record){.header = {.flags = SAMPLE_WAIT | flags[kind], .subject = subject},
                                .time_ns = start_ns,
                                .weight_ns = waits.ns,
                                .event_count = waits.count});
}

struct wait wait_begin(enum wait_kind kind)
{
    if (!enter())
        return (struct wait){0};
    struct wait wait = {quick_monotonic_ns(), kind, 0};
    if (!rate_limit_exceeded(&thinning.spent_until_ns, wait.start_ns) &&
        send_wait(kind, wait.start_ns, (struct unsent){0, 1}, 0))
        wait.epoch = channel.epoch;
    channel_leave();
    return wait;
}

void wait_end(struct wait wait)
{
    if (!wait.epoch) {
        if (wait.start_ns)
            wait_add(wait.kind, wait.start_ns, 0);
    } else if (channel_enter()) {
        struct wait_end_record record = {{.type = RECORD_WAIT_END, .id = current_thread->id},
                                         quick_monotonic_ns()};
        if (wait.epoch == channel.epoch)
            channel_send(&record.header, sizeof record, NULL);
        channel_leave();
    }
}

void wait_add(enum wait_kind kind, int64_t start_ns, uint32_t subject)
{
    if (!enter())
        return;
    int64_t now_ns = quick_monotonic_ns();
    struct unsent *unsent = &thinning.unsent[kind];
    unsent->ns += MAX(now_ns - start_ns, 1);
    unsent->count++;
    if (unsent->ns >= channel.interval_ns ||
        !rate_limit_exceeded(&thinning.spent_until_ns, now_ns)) {
        if (!send_wait(kind, start_ns, *unsent, subject) && kind == WAIT_FOR_LOCK) {
            channel.ring.control->lost_samples++;
            channel.ring.control->lost_wait_ns += unsent->ns;
        }
        *unsent = (struct unsent){0};
    }
    channel_leave();
}
