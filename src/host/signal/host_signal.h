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

enum pending_state { PENDING_NONE, PENDING_BUSY, PENDING_READY };

/* Like the kernel, it holds one instance of a signal that is not real-time. */
struct pending_signal {
    _Atomic enum pending_state state;
    uint64_t info[6]; /* all of siginfo_t that the kernel keeps */
};

struct thread_view {
    _Atomic bool blocked;
    _Atomic bool waiting; /* in sigwait */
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
    uint32_t pid;
    struct pending_signal pending;
    /* Two for each signal, so that a handler never reads half of a change. */
    struct host_action actions[NSIG][2];
    _Atomic uint8_t current_action[NSIG];
};

extern struct host_signals host_signals;
extern SIGNAL_SAFE_TLS struct thread_view thread_view;

struct host_action host_action_get(int signal);
void host_action_set(int signal, struct host_action action);

static inline bool is_function(const void *handler)
{
    return handler != (void *)SIG_DFL && handler != (void *)SIG_IGN;
}

/* Go finds the signal stack by a raw system call, and its handlers must run right there. */
bool expects_kernel_stack(const struct host_action *action);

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

#endif
