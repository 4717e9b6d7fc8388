/* How a process finds the worker and proves that it belongs to the profile. The key travels as
 * the last item of WICK_OPTIONS, and an environment is private to its user. */
#ifndef WICK_WIRE_SESSION_KEY_H
#define WICK_WIRE_SESSION_KEY_H

#include "common/error.h"
#include "wire/records.h"

#include <sys/socket.h>
#include <sys/un.h>

#define OPTIONS_VARIABLE "WICK_OPTIONS"

/* How a worker that the library starts gets the key, and the socket that listens. */
#define WORKER_KEY_VARIABLE "WICK_WORKER_KEY"
enum { WORKER_LISTEN_FD = 3 };

enum parent_state { PARENT_AS_STARTED, PARENT_RESUMED, PARENT_PAUSED };

struct session_key {
    uint8_t token[TOKEN_BYTES]; /* secret */
    uint64_t name;              /* of the socket, which anyone can see */
    uint32_t worker_uid;
    uint32_t waiting_pid; /* the process that waits for the file when it exits, or 0 */
    uint32_t worker_pid;
    uint32_t outer_tracer_pid; /* of a debugger that was tracing the recording's start, or 0 */
    uint64_t forbidden_calls;  /* see wire/host_calls.h */
    uint32_t parent_state;     /* enum parent_state, which overrides the option `paused` */
    uint32_t filter_count;     /* how many seccomp filters forbidden_calls accounts for */
};

enum { SESSION_KEY_TEXT_BYTES = 2 * sizeof(struct session_key) + 1 };

/* Makes a key and returns the socket that listens for it, or -1. The key describes the seccomp
 * filters of the caller, which this probes in a child process. */
int session_key_listen(struct session_key *key, struct error *error);

socklen_t session_key_address(const struct session_key *key, struct sockaddr_un *address);
void session_key_format(const struct session_key *key, char text[SESSION_KEY_TEXT_BYTES]);
bool session_key_parse(struct session_key *key, const char *text);

/* Writes 2 * size lower-case digits and a NUL. */
void format_hex(char *text, const void *bytes, size_t size);

#endif
