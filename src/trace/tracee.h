/* What a tracer does to a thread that is in a ptrace stop. */
#ifndef WICK_TRACE_TRACEE_H
#define WICK_TRACE_TRACEE_H

#include "registers.h"
#include "remote_call.h"

#include <signal.h>

/* Returns false if the thread has gone. */
bool tracee_get(pid_t tid, struct user_regs_struct *registers);
bool tracee_set(pid_t tid, const struct user_regs_struct *registers);

/* The address of a system call instruction in a 64-bit process's vDSO, or 0. */
uint64_t tracee_find_call_site(pid_t pid);

/* A thread that makes system calls for us, with its signals blocked. */
enum { SCRATCH_BYTES = 128 };
struct errand {
    pid_t pid, tid;
    uint64_t call_site;
    uint64_t scratch; /* its red zone, which no other thread uses */
    bool has_failed;

    struct user_regs_struct registers;
    uint64_t mask, rseq_address, rseq_section;
    uint8_t saved_scratch[SCRATCH_BYTES];
};

bool errand_begin(struct errand *errand, pid_t pid, pid_t tid, uint64_t call_site);

/* Copies the bytes to the scratch area first, and back afterwards. Returns the result or -errno. */
long errand_call(struct errand *errand, long number, const uint64_t arguments[6], void *bytes,
                 size_t size);

/* Puts the thread back as it was. Returns the status of the stop that it is then in, or -1. */
int errand_end(struct errand *errand);

/* A transfer that our stop cut short, and whose rest the thread is now making. */
struct rest_of_call {
    bool is_running, has_entered;
    struct user_regs_struct registers; /* as the first part left them */
};

/* For a stop that the program would not have had. Has the call that it ended go on. If that sets
 * is_running, resume with PTRACE_SYSCALL, and pass each of those stops to the second. */
void tracee_undo_wakeup(pid_t tid, struct rest_of_call *rest);
void tracee_follow_rest(pid_t tid, struct rest_of_call *rest);

/* Both end it early: the first from a stop of any other kind, the second wherever the thread is. */
void tracee_drop_rest(pid_t tid, struct rest_of_call *rest);
void tracee_end_rest(pid_t pid, pid_t tid, struct rest_of_call *rest);

/* What stopping a thread now would do to the call that it is in. */
enum stop_harm {
    HARM_NONE,     /* it sleeps in one that the kernel restarts exactly */
    HARM_TIMEOUT,  /* it is restarted, with all of its timeout */
    HARM_UNLIKELY, /* it is running, perhaps in a call */
    HARM_LIKELY,
};
enum stop_harm tracee_stop_harm(pid_t pid, pid_t tid);

/* For a thread at the end of an exec: if the kernel has withheld the new program's rights because
 * it was traced, sets it up to make that exec again once it is let go. */
void tracee_restore_rights(pid_t pid);

#endif
