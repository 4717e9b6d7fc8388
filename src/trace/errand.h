/* A stopped thread that makes system calls for us, with its signals blocked. */
#ifndef WICK_TRACE_ERRAND_H
#define WICK_TRACE_ERRAND_H

#include "trace/tracee.h"

enum { SCRATCH_BYTES = 72, ERRAND_ARGUMENTS = 4 };

/* For the time of an errand, this takes the place of the end of the process's vDSO. The code is a
 * system call, then a way back to where the thread was, which it takes if the tracer is killed. */
struct errand_text {
    uint8_t code[168];
    uint64_t pc, mask;
    uint8_t scratch[SCRATCH_BYTES];
};

struct errand {
    pid_t pid, tid;
    uint64_t call_site;
    uint64_t scratch; /* in its red zone, which no other thread uses */
    bool is_32_bit, has_failed;

    struct user_regs_struct registers;
    uint64_t rseq_address, rseq_section;
    struct errand_text text, replaced_text;
};

/* Where an errand's text goes, or 0 if the process has no vDSO or cannot be read. */
uint64_t errand_find_call_site(pid_t pid);

bool errand_begin(struct errand *errand, pid_t pid, pid_t tid, uint64_t call_site);

/* Copies the bytes to the scratch area first, and back afterwards. Returns the result or -errno. */
long errand_call(struct errand *errand, long number, const uint64_t arguments[ERRAND_ARGUMENTS],
                 void *bytes, size_t size);

/* Puts the thread back as it was. Returns the status of the stop that it is then in, or -1. */
int errand_end(struct errand *errand);

/* For a thread at the end of an exec: if the kernel has withheld the new program's rights because
 * it was traced, sets it up to make that exec again once it is let go. */
void errand_restore_rights(pid_t pid);

#endif
