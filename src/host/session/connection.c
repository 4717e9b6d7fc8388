#include "host/session/connection.h"

#include "host/hooks/hooks.h"
#include "host/joining/environment.h"
#include "host/joining/join.h"
#include "host/process/loader.h"
#include "host/process/next.h"
#include "host/process/signals.h"
#include "host/process/symbols.h"
#include "host/sampling/engine.h"
#include "host/sampling/threads.h"
#include "host/session/filter_check.h"
#include "host/session/old_rings.h"
#include "host/signal/channel.h"
#include "host/signal/host_signal.h"
#include "host/signal/kernel.h"
#include "host/signal/runtime.h"
#include "raw_syscall.h"
#include "wire/host_calls.h"
#include "wire/scheduler_tick.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static void learn_about_process(void)
{
    if (loader.find_object)
        return;
    loader_describe();

    /* Not the C library's function, which sanitizers and libfaketime replace. */
    kernel_access.vdso_clock_gettime = symbol_find(VDSO_CLOCK_GETTIME);

    struct timespec tick = {0, 4 * NS_PER_MS};
    kernel_call(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    channel.tick_ns = scheduler_tick_ns(tick.tv_nsec);
    channel.ticks_end_calls = ticks_are_gvisors(tick.tv_nsec);
}

bool is_traced_from_within(struct own_status status)
{
    return status.tracer_pid > 0 && status.tracer_pid != session_key.outer_tracer_pid;
}

enum { JOINED_AS_TRACEE = 1 };

static enum ring_size wanted_ring_size(void)
{
    return channel.ship_stacks                           ? RING_FOR_STACK_COPIES
           : channel.samples_heap || channel.times_locks ? RING_FOR_HOOKS
                                                         : RING_FOR_TICKS;
}

static int replace_ring(uint32_t flags)
{
    flags |= channel.paused ? HELLO_PAUSED : 0;
    struct ring ring, old = channel.ring;
    int result = join_session(flags, wanted_ring_size(), old.control ? &old : NULL, &ring);
    if (result < 0)
        return result;
    channel.ring = ring;
    /* After the hello: either a parent that traces us has the worker stop our ticks, or we see
     * here that it has asked for that. */
    uint32_t tracee = flags & HELLO_FORKED ? old.control->last_tracee : 0;
    bool is_traced =
        tracee && (tracee == host_signals.pid ||
                   (!kernel_access.filters && is_traced_from_within(own_status_read())));
    if (old.control)
        old_rings_add(old);
    return is_traced ? JOINED_AS_TRACEE : 0;
}

static long look_for_children(void)
{
    siginfo_t info;
    return kernel_call(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT, NULL);
}

/* The first process of a bare preload keeps the children of the shell that it replaced. */
static uint32_t flags_of_past(bool midway)
{
    if (midway)
        return HELLO_MIDWAY | (look_for_children() == -ECHILD ? 0 : HELLO_HAS_CHILDREN);
    bool is_first = session_key.waiting_pid && session_key.waiting_pid == kernel_call(SYS_getpid);
    return is_first && look_for_children() == 0 ? HELLO_HAS_CHILDREN : 0;
}

static void begin_epoch(bool guest)
{
    channel.pid = host_signals.pid;
    channel.guest = guest;
    channel.populate_at_ns = monotonic_ns() + RING_RESIDENT_AFTER_NS;
    channel.epoch++;
    hooks_reset();
    channel.ring.control->has_runtime = active_runtimes[0] != NULL;
    if (!guest)
        channel.ring.control->tick_signal = host_signals.tick;
    /* Yama may let only ancestors read a sleeper's stack or a suspended task. */
    if (channel.samples_idle_time || channel.samples_tasks)
        kernel_call(SYS_prctl, PR_SET_PTRACER, session_key.worker_pid);
    channel.open = true;
    hooks_open();
}

int connection_open(const struct sampling_options *options, bool midway)
{
    learn_about_process();
    channel.interval_ns = options->interval_ns;
    channel.ship_stacks = options->unwinder == UNWINDER_LIBUNWIND;
    channel.paused = session_key.parent_state == PARENT_AS_STARTED
                         ? options->paused
                         : session_key.parent_state == PARENT_PAUSED;
    channel.began_midway = midway;
    channel.is_attached = midway && !session_key.waiting_pid;
    channel.is_cluster_worker = !midway && environment_get("NODE_UNIQUE_ID");
    channel.takes_ticks = options->events.ticked != EVENT_NONE;
    channel.stall_above_ns = options_stall_above_ns(options);
    channel.samples_idle_time = options->events.ticked == EVENT_WALL || channel.stall_above_ns;
    channel.samples_tasks = events_include(&options->events, EVENT_AWAIT);
    channel.tracks_frees = events_include(&options->events, EVENT_LIVE);
    channel.samples_heap = channel.tracks_frees || events_include(&options->events, EVENT_ALLOC);
    channel.times_locks = events_include(&options->events, EVENT_LOCK);
    channel.period_bytes = options_period_bytes(options);
    channel.has_chosen_interval = options_give_interval(options);
    channel.may_pause_perf = options->engine == ENGINE_AUTO;
    int signal = engine_choose_signal(options->engine);
    if (!signal)
        return -EPERM;

    /* Joining comes first: a process that cannot is left exactly as it was. */
    int result = replace_ring(flags_of_past(midway) | (signal == SIGPROF ? HELLO_ITIMER : 0));
    if (result < 0 || (result = signals_claim(signal)) < 0)
        return result;
    if (!is_interposed())
        redirect_imports();
    begin_epoch(false);
    if (channel_enter()) {
        loader_announce_modules(!midway);
        threads_arm_all(midway);
        channel_leave();
    }
    hooks_start();
    if (midway && channel.tracks_frees)
        channel_note("The live heap holds only what was allocated after the recording began.");
    return 0;
}

void connection_close(void)
{
    channel.open = false;
    for (int patience = 100000; channel.users && patience > 0; patience--)
        kernel_call(SYS_sched_yield);
    old_rings_unmap();
    threads_disarm_all();
}

bool connection_follow_fork(bool may_open_files)
{
    ticks_follow_fork();
    threads_follow_fork();
    channel.users = loader.unloading = 0;
    /* Whether the parent's ring is still read says nothing: a daemon's parent ends at once. */
    if (!atomic_exchange(&channel.open, false))
        return true;
    /* With neither a ring nor a timer of its own, the child is better sampled from outside. */
    if (may_open_files)
        check_for_unknown_filter();
    if (kernel_access.has_unknown_filter)
        return true;
    int result = may_open_files ? replace_ring(HELLO_FORKED) : -EPERM;
    bool joined = result >= 0;
    /* In a new network namespace, a sandbox or at a limit, the parent's ring has to do. */
    if (joined || !channel.ring.control->stopped)
        begin_epoch(!joined);
    if (result == JOINED_AS_TRACEE)
        return false;
    if (channel_enter()) {
        if (current_thread)
            threads_arm_all(false);
        channel_leave();
        if (!channel.open) /* the signal to stop for a tracer came before the timer was made */
            ticks_stop();
    }
    return true;
}

void connection_announce_fork(void)
{
    if (channel_enter()) {
        channel.ring.control->has_forked = true;
        channel_leave();
    }
}

void connection_send_clocks(enum clocks_reason reason)
{
    if (channel.guest || !channel_enter())
        return;
    struct ring_control *control = channel.ring.control;
    int64_t cpu_ns, children_ns;
    read_process_clocks(&cpu_ns, &children_ns);
    if (reason == CLOCKS_PAUSE_OR_RESUME) {
        control->pause_clock = pause_clock_toggled(control->pause_clock, cpu_ns);
    } else {
        control->children_cpu_ns = children_ns;
        control->left_at_ns = reason == CLOCKS_EXEC_FAILED ? 0 : cpu_ns;
        control->has_exited = reason == CLOCKS_EXIT;
    }
    channel_leave();
}
