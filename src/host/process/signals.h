/* Takes a signal for ticks, and keeps the host's view of its actions; see signal/host_signal.h. */
#ifndef WICK_HOST_PROCESS_SIGNALS_H
#define WICK_HOST_PROCESS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Takes the spare signal instead if the host has a use for this one. Our handler stays installed
 * after a recording, since a tick may still be pending. */
int signals_claim(int borrowed);

/* The C library installs its own handler for the spare signal along with the first thread. */
void signals_reclaim_spare(void);

/* For a thread that blocks the borrowed signal, while the other threads go on using that. */
void signals_claim_spare_too(void);

/* For a sandbox that forbids changing the mask, without which no handler of the host's can be
 * entered from ours. */
void signals_stop_routing(void);

/* Gives everything back, for a sandbox in which no handler of ours could run. */
void signals_surrender(void);

/* Puts our handler ahead of the host's for SIGSEGV and SIGBUS; see signal/fault_guard.h. Call it
 * after signals_claim, once the runtime has installed its own. */
void signals_guard_faults(void);

/* Lets ticks through the calling thread's mask: when it starts, and after mask_expose. */
void signals_conceal_mask(bool is_exposed);

/* For the interposers: */
int signals_change_action(int number, const struct sigaction *action, struct sigaction *old);

/* The host has a use for the borrowed signal. */
void signals_yield(void);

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
