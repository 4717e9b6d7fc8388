/* A host gives up on a `wick attach` that was killed. The times are made up, so nothing waits. */
#include "suite.h"

#include "common/macros.h"
#include "host/signal/channel.h"

const char suite_name[] = "lost attacher";

static struct ring_control control;

static void join(bool is_attached)
{
    control.stopped = false;
    channel.ring.control = &control;
    channel.is_attached = is_attached;
    channel.open = true;
    channel.epoch++;
}

/* Whether a tick at that second still finds the recording running. */
static bool tick(int second)
{
    channel_check_attacher(second * NS_PER_S);
    if (!channel_enter())
        return false;
    channel_leave();
    return true;
}

START_TEST(the_recording_ends_after_15_silent_seconds)
{
    join(true);
    ck_assert(tick(100) && tick(115));
    ck_assert(!tick(116));
    join(true); /* the next attach starts afresh */
    ck_assert(tick(200) && tick(215));
}
END_TEST

START_TEST(a_sign_of_life_counts_however_long_the_host_slept)
{
    join(true);
    for (int second = 100; second < 1000; second += 100) {
        control.heartbeat++;
        ck_assert(tick(second) && tick(second + 15));
    }
}
END_TEST

START_TEST(any_other_worker_may_be_suspended_for_longer)
{
    join(false);
    ck_assert(tick(100) && tick(200));
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_recording_ends_after_15_silent_seconds);
    tcase_add_test(tests, a_sign_of_life_counts_however_long_the_host_slept);
    tcase_add_test(tests, any_other_worker_may_be_suspended_for_longer);
}
