/* What the worker and its ptrace helper say to each other over a stream socket. Both are the same
 * executable, so structs travel as they are. Only the worker begins an exchange. */
#ifndef WICK_TRACE_PROTOCOL_H
#define WICK_TRACE_PROTOCOL_H

#include "trace/events.h"

#include <errno.h>
#include <sys/socket.h>

struct trace_request {
    enum {
        REQUEST_CATCH_EXEC,
        REQUEST_AWAIT_EXEC, /* must follow each REQUEST_CATCH_EXEC that has succeeded */
        REQUEST_START,
        REQUEST_TAKE,
        REQUEST_ASK_TO_STOP,
        REQUEST_STOP,
        REQUEST_FREE
    } kind;
    uint32_t id; /* of the tracer */
    pid_t pid;
    enum trace_scope scope;
    int64_t interval_ns;
    int budget_ratio;
    bool accepts_risks;
};

/* Each event follows, and after each its stack. */
struct trace_reply {
    int error_number; /* of a start */
    enum tracer_state state;
    size_t event_count;
};

/* Sends or receives all of the bytes. Returns false if the other side has gone. */
enum socket_way { SEND, RECEIVE };
static inline bool move_bytes(int fd, enum socket_way way, void *bytes, size_t size)
{
    for (char *next = bytes; size;) {
        ssize_t count = way == SEND ? send(fd, next, size, MSG_NOSIGNAL) : recv(fd, next, size, 0);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return false;
        next += count;
        size -= count;
    }
    return true;
}

#endif
