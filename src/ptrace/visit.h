/* Stops one thread of a running process for a moment. The other threads keep running, so any lock
 * that they hold will be released. */
#ifndef WICK_PTRACE_VISIT_H
#define WICK_PTRACE_VISIT_H

#include "common/error.h"
#include "ptrace/wakeup.h"

struct visit {
    struct tracee tracee;
    struct thread_sleep sleep; /* from a look just before the visit */
    cpu_state state;           /* the program's own, while the thread is stopped */
    enum wakeup_cause cause;
    sigset_t own_mask;
};

enum visit_result { VISIT_BEGUN, VISIT_LATER, VISIT_REFUSED };

/* Fill in the tracee and the cause first. A thread that a stop would cost more than `limit` is left
 * alone. Unless the visit has begun, the error says why. The calling thread takes no signal until
 * the visit ends. */
enum visit_result visit_begin(struct visit *visit, enum stop_cost limit, struct error *error);

void visit_end(struct visit *visit);

/* Says why a stop would harm this thread, supposing that it would. */
void visit_explain_harm(const struct tracee *tracee, struct error *error);

/* Call this before the process ends while another thread may be visiting. It lets no further
 * visit begin, and gives the present one some seconds to end. A thread that is still borrowed after
 * those goes back by itself. */
void visits_close(void);

#endif
