/* A thread that this process traces. */
#ifndef WICK_PTRACE_TRACEE_H
#define WICK_PTRACE_TRACEE_H

#include "common/error.h"
#include "ptrace/cpu.h"
#include "wire/records.h"

#include <signal.h>

struct tracee {
    pid_t pid, tid;
    bool is_32_bit;
    uint64_t vdso_end; /* 0 if it has none, or cannot be read */
};

/* For the process's first thread. Any other differs only in its tid. */
struct tracee tracee_describe(pid_t pid);

/* Stops nothing. The kernel lets go when the calling thread ends, which wakes nobody. */
bool tracee_seize(const struct tracee *tracee, long options);

/* Says why that has failed with this errno. Returns false if it is only that the thread has ended.
 */
bool tracee_explain_refusal(const struct tracee *tracee, int error_number, struct error *error);

/* A stop's status is the signal, with any ptrace event above it. */
enum { TRACEE_GONE = -1, SYSCALL_STOP = SIGTRAP | 0x80 };
int tracee_await_stop(const struct tracee *tracee);

/* Resumes the thread with a ptrace request and a signal, and awaits its next stop. */
int tracee_run(const struct tracee *tracee, int request, int signal);

/* Whether the status is that of a signal that stops a job, or of such a stop. */
bool status_stops_job(int status);

/* The size is a multiple of eight. Memory that is read-only is written too. */
bool tracee_write(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size);

/* One as long as the thread's pointers, or 0. */
uint64_t tracee_word(const struct tracee *tracee, uint64_t address, size_t index);

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))
#define TICK_SIGNALS (SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SPARE_SIGNAL))
struct signal_sets {
    uint64_t pending; /* and not blocked */
    uint64_t blocked, caught;
    uint64_t ignored; /* also by default */
    uint64_t queued;  /* pending, or waiting while they are blocked */
};
struct signal_sets thread_signals(pid_t tid);

/* Judges by the signals that it catches. */
bool tracee_is_like_go(const struct tracee *tracee);

#endif
