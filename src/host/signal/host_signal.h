/* The host's own view of its signals, where the kernel's differs from it.
 *
 * The kernel sees the tick signal as always handled and never blocked. So the host's action, mask
 * bit and pending instances of that signal are kept here, and the interposers show them. Handlers
 * of other signals pass through signal_entry only if they need a stack or a mask adjusted. */
#ifndef WICK_HOST_SIGNAL_HOST_SIGNAL_H
#define WICK_HOST_SIGNAL_HOST_SIGNAL_H

#include "host/signal/thread.h"

struct host_action {
    void *handler;
    uint64_t mask;
    int flags;
};

struct thread_view {
    _Atomic bool blocked;
    _Atomic bool waiting; /* for the tick signal, though it is blocked */
    bool in_masked_wait;  /* such as sigsuspend, with this mask: */
    uint64_t wait_mask;
    bool held; /* blocked in the kernel too, with the timer off, for the sake of a signalfd */
    /* The other signals blocked at the time. sigreturn and siglongjmp restore masks unseen; if
     * one of these has come unblocked, so has the tick signal. */
    uint64_t blocked_with;
    struct pending_signal pending;
};

struct host_signals {
    _Atomic int tick;          /* the signal's number, or 0 while wick leaves signals alone */
    _Atomic bool has_signalfd; /* for it, which only the kernel can feed */
    _Atomic bool owns_itimer;  /* so SIGPROF from the kernel is the host's */
    _Atomic bool guards_faults;
    _Atomic bool has_go;
    uint32_t pid;
    struct pending_signal pending;
    /* Two for each signal, so that a handler never reads half of a change. */
    struct host_action actions[NSIG][2];
    _Atomic uint8_t current_action[NSIG];
};

_Static_assert(offsetof(struct host_signals, tick) == 0, "signal_entry reads it there");

extern struct host_signals host_signals;
extern SIGNAL_SAFE_TLS struct thread_view thread_view;

struct host_action host_action_get(int signal);
void host_action_set(int signal, struct host_action action);

static inline bool is_function(const void *handler)
{
    return handler != (void *)SIG_DFL && handler != (void *)SIG_IGN;
}

/* SIGURG and SIGWINCH are the two that suit ticks: a stray one after an exec or a reset is lost. */
static inline bool is_ignored_by_default(int signal)
{
    return signal == SIGURG || signal == SIGWINCH;
}

/* Go finds the signal stack by a raw system call, and its handlers must run right there. */
bool expects_kernel_stack(const struct host_action *action);
bool has_flags_of_go(const struct host_action *action);

/* Whether the host has the tick signal blocked, given the thread's mask in the kernel. */
bool host_blocks_tick(uint64_t kernel_mask);
void thread_view_set(bool blocked, uint64_t kernel_mask);

/* Our timers and nudges carry this as their value. */
#define OWN_SIGNAL_VALUE ((void *)&host_signals)

enum signal_owner { SIGNAL_OF_HOST, SIGNAL_OF_TIMER, SIGNAL_OF_PERF, SIGNAL_NUDGE };
enum signal_owner tick_signal_owner(const siginfo_t *info);

void pending_post(struct pending_signal *pending, const siginfo_t *info);

/* Takes the thread's pending signal, or else the process's. */
bool pending_take_any(siginfo_t *info);
bool pending_any(void);

/* Makes a thread look for pending signals; 0 is the caller. */
void nudge(uint32_t tid);

/* Keeps a signal of the host's until a thread can take it. */
void host_signal_arrived(const siginfo_t *info, ucontext_t *context);

/* The kernel drops a signal for a thread that has one of that number pending, as it often has a
 * tick. So the host's own are posted to the thread's record, and only a nudge is sent. */
void host_signal_send(struct thread *thread, const siginfo_t *info);

/* Go sends its SIGURG by a raw call, and never sends another until it has arrived. It does not mind
 * extra ones, so now and then a tick is passed on, in case it took the place of one. */
void echo_tick_to_go(struct thread *thread, siginfo_t *info);

#endif
