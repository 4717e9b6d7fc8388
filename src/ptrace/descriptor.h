/* How calls on one of a stopped thread's file descriptors wait. */
#ifndef WICK_PTRACE_DESCRIPTOR_H
#define WICK_PTRACE_DESCRIPTOR_H

#include "ptrace/tracee.h"

enum descriptor_kind {
    DESCRIPTOR_OTHER, /* also any that does not block */
    DESCRIPTOR_FILE,
    DESCRIPTOR_PIPE,
    DESCRIPTOR_MEMORY_DEVICE, /* such as /dev/zero */
    DESCRIPTOR_TERMINAL,
    DESCRIPTOR_STREAM_SOCKET,
    DESCRIPTOR_MESSAGE_SOCKET,
};

struct descriptor {
    enum descriptor_kind kind;
    int64_t timeout_ns;   /* or 0 */
    uint64_t least_bytes; /* that a read waits for */
    int tcp_state;        /* or 0 */
};

/* Only looks, and so takes every socket for a stream and every other device for a terminal. */
enum descriptor_kind descriptor_guess_kind(const struct tracee *tracee, int fd);

/* Whether a read of this terminal is known to wait for its first bytes, and with no timeout. */
bool descriptor_reads_plainly(const struct tracee *tracee, int fd);

/* The direction is POLLIN or POLLOUT. For a socket or a terminal, this borrows the thread,
 * whose filters must allow that. */
struct descriptor descriptor_describe(const struct tracee *tracee, int fd, short direction);

/* Takes and returns the error that a socket keeps for its next call. */
int descriptor_take_error(const struct tracee *tracee, int fd);

#endif
