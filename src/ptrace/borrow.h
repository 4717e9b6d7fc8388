/* Has a stopped thread make calls for wick, on a detour. Its signals wait meanwhile, and are then
 * delivered as if they had come to the code that was stopped. If the tracer dies, the thread
 * finishes the call that it is in, and goes back by itself. */
#ifndef WICK_PTRACE_BORROW_H
#define WICK_PTRACE_BORROW_H

#include "ptrace/detour.h"

struct borrowed_thread {
    struct detour detour;
    cpu_state state;       /* as it was stopped */
    uint64_t held_signals; /* which only the borrowing blocks */
    int signal;            /* at which it was stopped, until that is back in its queue */
    uint64_t rseq_address, rseq_section;
};

/* The signals in `let_through` do not wait. If the thread is stopped at one of those, at a fault or
 * at SPARE_SIGNAL, that is dropped. Returns false, and has changed nothing, if it cannot be
 * borrowed now. */
bool borrow_begin(struct borrowed_thread *thread, const struct tracee *tracee,
                  uint64_t let_through);

/* Returns the result or -errno. With bytes, these are on the thread's stack during the call, where
 * any argument that is BORROWED_BYTES, plus an offset, points. They are copied back afterwards. */
#define BORROWED_BYTES (UINT64_C(0x7769636b) << 32)
long borrow_system_call(struct borrowed_thread *thread, struct system_call call, void *bytes,
                        size_t size);

/* Uses up CPU time on the thread's clock, with a loop of so many steps. That must not be 0. */
void borrow_spin(struct borrowed_thread *thread, uint32_t steps);

/* Has the functions below leave this errno as it is now. */
void borrow_keep_errno(struct borrowed_thread *thread, uint64_t address);

/* Waits for as long as the function takes. Returns false if the thread has gone. Any function may
 * destroy the kernel's record of a timed sleep, so call wakeup_resume with WOKEN_FOR_FUNCTIONS
 * first. */
bool borrow_function(struct borrowed_thread *thread, uint64_t function, uint64_t first,
                     uint64_t second, uint64_t *result);

/* Puts the thread back as it was. Returns the status of the stop that it is then in. */
int borrow_end(struct borrowed_thread *thread);

#endif
