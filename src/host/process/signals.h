/* Takes the tick signal from the kernel while keeping the host's view of it; see
 * signal/host_signal.h. */
#ifndef WICK_HOST_PROCESS_SIGNALS_H
#define WICK_HOST_PROCESS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Our handler stays installed after a recording, since a tick may still be pending. */
int signals_claim(int tick);

/* Gives the tick signal back, and takes another. For a process with one thread and no ticks. */
void signals_move_ticks(int tick);

/* For a sandbox that forbids changing the mask, without which no handler of the host's can be
 * entered from ours. Returns false if the host has one for the tick signal itself. */
bool signals_stop_routing(void);

/* Gives everything back, for a sandbox in which no handler of ours could run. */
void signals_surrender(void);

/* Puts our handler ahead of the host's for SIGSEGV and SIGBUS; see signal/fault_guard.h. Call it
 * after signals_claim, once the runtime has installed its own. */
void signals_guard_faults(void);

/* Takes over the calling thread's mask bit, which it may also have inherited in our view only. */
void signals_begin_thread(bool inherits_block);
void signals_follow_fork(void);

/* Around an exec or a spawn: makes the host's mask bit and SIG_IGN real, and undoes that. */
void signals_expose(void);
void signals_conceal(void);

/* For the interposers: */
int signals_change_action(int number, const struct sigaction *action, struct sigaction *old);
bool signals_always_routes(int number);
void signals_release_hold(void);
void signals_requeue_pending(void);

/* Returns false if it is for the kernel to send this signal. */
bool signals_send_own(pid_t pid, pid_t tid, int number, const union sigval *value);

/* In the child of a vfork, whose writes to our state would be its parent's too. */
bool in_borrowed_memory(void);

static inline uint64_t first_word(const sigset_t *set)
{
    return *(const unsigned long *)set;
}

static inline sigset_t set_of_word(uint64_t word)
{
    sigset_t set = {0};
    *(unsigned long *)&set = word;
    return set;
}

#endif
