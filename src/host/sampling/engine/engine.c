#include "host/sampling/engine/engine.h"

#include "host/sampling/engine/itimer.h"
#include "host/sampling/engine/thread_timers.h"
#include "host/signal/channel.h"
#include "host/signal/kernel.h"

/* The best first. */
static const struct tick_engine *const engines[] = {
    [ENGINE_TIMER] = &thread_timers_engine,
    [ENGINE_ITIMER] = &itimer_engine,
};

const struct tick_engine *engine = &thread_timers_engine;

bool engine_choose(enum engine wanted)
{
    for (size_t i = MAX(wanted, ENGINE_TIMER); i < COUNT_OF(engines); i++) {
        if (engines[i]->works()) {
            engine = engines[i];
            channel.ticks_are_per_thread = engine->arm_thread != NULL;
            return true;
        }
    }
    return false;
}

void engine_arm(struct thread *thread, bool is_new)
{
    /* A new thread and the start of a recording may both get here. */
    if (atomic_exchange(&thread->arming_epoch, channel.epoch) == channel.epoch)
        return;
    meter_start(&thread->meter, thread->tid, is_new);
    thread->switch_watch = (struct switch_watch){0};
    thread->armed_at_ns = monotonic_ns();
    thread_announce(thread);
    thread->armed_epoch = channel.epoch;
    if (engine->arm_thread)
        engine->arm_thread(thread);
}

void engine_start(void)
{
    if (engine->start && channel.open)
        engine->start();
}

void engine_stop(void)
{
    if (engine->stop)
        engine->stop();
}
