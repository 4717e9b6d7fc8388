/* How wick and the host share signals.
 *
 * Ticks borrow SIGURG, or SIGPROF for setitimer, while the host has no use for it. At the first
 * sign of one they move for good to the spare signal, and the kernel does the rest.
 *
 * To block every signal is no such sign, and ticks must go on. So a mask that holds the borrowed
 * signal and both witnesses reaches the kernel without the first, and the witnesses tell that it
 * was there. That needs no state of ours, so it survives sigreturn, siglongjmp and new threads. */
#ifndef WICK_HOST_SIGNAL_HOST_SIGNAL_H
#define WICK_HOST_SIGNAL_HOST_SIGNAL_H

#include "host/signal/kernel.h"
#include "host/signal/thread.h"
#include "wire/records.h"

enum { HAS_RESTORER = 0x04000000 }; /* SA_RESTORER, which the C library's headers keep back */

/* The kernel's struct sigaction. */
struct host_action {
    void *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

struct host_signals {
    _Atomic int tick;     /* the signal's number, or 0 while wick leaves signals alone */
    _Atomic int borrowed; /* stays after ticks have left it, if a mask may still hide it; or 0 */
    _Atomic bool has_hidden, has_dropped_witness;
    _Atomic bool kernel_discards;  /* the borrowed signal, while the host has no handler for it */
    _Atomic bool has_spare_timers; /* for single threads, while the others' ticks are borrowed */
    _Atomic bool stops_routing;
    _Atomic bool guards_faults;
    _Atomic bool has_go;
    uint32_t pid;
    void (*restorer)(void); /* the C library's, for handlers that are installed by raw calls */
};

_Static_assert(offsetof(struct host_signals, tick) == 0, "signal_entry reads it there");
_Static_assert(SPARE_SIGNAL == SPARE_SIGNAL_NUMBER, "signal_entry compares with it");

struct thread_masks {
    bool in_masked_wait; /* such as sigsuspend, with this mask: */
    uint64_t wait_mask;
    bool tick_met_eintr; /* since that wait began */
};

extern struct host_signals host_signals;
extern SIGNAL_SAFE_TLS struct thread_masks thread_masks;

static inline bool carries_ticks(int signal)
{
    int tick = host_signals.tick;
    return signal == tick || (tick && signal == SPARE_SIGNAL && host_signals.has_spare_timers);
}

/* masks.c */

bool mask_shows_interest(uint64_t mask);
uint64_t mask_for_kernel(uint64_t host_mask);
uint64_t mask_for_host(uint64_t kernel_mask);

/* Once ticks have moved, this blocks the borrowed signal where the mask only hid it. */
uint64_t mask_renewed(uint64_t kernel_mask);

/* Makes the calling thread's mask in the kernel what the host believes it is, for a program that
 * it starts. signals_conceal_mask undoes that. */
void mask_expose(void);

/* actions.c: what the host has installed, for the signals that pass through signal_entry. */

struct host_action host_action_get(int signal);
void host_action_set(int signal, struct host_action action);

static inline bool is_function(const void *handler)
{
    return handler != (void *)SIG_DFL && handler != (void *)SIG_IGN;
}

/* Go finds the signal stack by a raw system call, and its handlers must run right there. */
bool expects_kernel_stack(const struct host_action *action);
bool has_flags_of_go(const struct host_action *action);

bool is_guarded_fault(int signal);
bool action_needs_routing(int signal, const struct host_action *action);

/* What the kernel gets in place of an action that needs routing. */
struct host_action routed_action(int signal, struct host_action action);

/* Both return 0 or a negative errno. The first gives the host's action, routed or not. */
int action_read(int signal, struct host_action *action);
int action_install(int signal, struct host_action action);

/* Gives the kernel the SIG_IGN that the host has for the borrowed signal. That outlives an exec. */
void action_expose_ignored(void);

/* ticks.c */

enum signal_owner { SIGNAL_OF_HOST, SIGNAL_OF_TIMER, SIGNAL_OF_PERF, SIGNAL_TO_STOP };
enum signal_owner tick_signal_owner(const siginfo_t *info);

void signal_discard_pending(int signal);
void signal_send_again(int signal,
                       const siginfo_t *info); /* to this thread or process, as it was */

/* Takes a blocked signal that is pending. Ticks that come before it are dropped. */
bool signal_take_pending(int signal, siginfo_t *info);

/* Keeps the timer's ticks from the calling thread, which blocks every signal for now. The hold ends
 * by itself after some CPU time, since a handler of the host's may jump past the release. */
void ticks_hold(void);
void ticks_release(void);

/* Replaces the thread's timer. */
bool ticks_start_thread_timer(struct thread *thread);
bool ticks_can_use_timers(void);

/* Does nothing unless ticks come by setitimer. A period of 0 stops them. */
void ticks_set_itimer(int64_t period_ns);

/* Returns once no more perf ticks will come, or false if the worker does not answer. */
bool ticks_refuse_perf(void);

/* Moves ticks to the spare signal, if they are not there yet. */
void ticks_step_aside(void);

/* For a handler, which has every signal blocked and must keep it so: the return from a tick would
 * make the kernel forget the deadline of the sleep that was interrupted. */
void ticks_step_aside_blocked(void);

/* Ends sampling until the next exec. */
void ticks_stop(void);

void ticks_follow_fork(void);

#endif
