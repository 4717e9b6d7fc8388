/* Hides from a thread that a stop, which it would not have had alone, has ended its call. */
#ifndef WICK_TRACE_WAKEUPS_H
#define WICK_TRACE_WAKEUPS_H

#include "trace/tracee.h"

/* A transfer that our stop cut short, and whose rest the thread is now making, piece by piece. */
struct rest_of_call {
    bool is_running, has_entered;
    struct user_regs_struct registers; /* as the first part left them, with the total so far */
};

/* Has the call go on. If that sets is_running, resume with PTRACE_SYSCALL, and pass each of those
 * stops to the second. */
void wakeup_undo(pid_t tid, struct rest_of_call *rest);
void wakeup_follow_rest(pid_t tid, struct rest_of_call *rest);

/* Both end it early: the first from a stop of any other kind, the second wherever the thread is. */
void wakeup_drop_rest(pid_t tid, struct rest_of_call *rest);
void wakeup_end_rest(pid_t pid, pid_t tid, struct rest_of_call *rest);

/* What stopping a thread now would do to the call that it is in. */
enum stop_harm {
    HARM_NONE,     /* it sleeps in one that the kernel restarts exactly */
    HARM_TIMEOUT,  /* it is restarted, with all of its timeout */
    HARM_UNLIKELY, /* it is running, perhaps in a call */
    HARM_LIKELY,
};
enum stop_harm wakeup_harm(pid_t pid, pid_t tid, bool is_32_bit);

#endif
