/* The only places where the host waits for the worker. All need the channel entered. */
#ifndef WICK_HOST_SIGNAL_WORKER_WAIT_H
#define WICK_HOST_SIGNAL_WORKER_WAIT_H

#include "wire/records.h"

#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>

struct worker_address {
    struct sockaddr_un name;
    socklen_t length;
};
extern struct worker_address worker_address;

/* Returns a socket or a negative errno. With patience_ms 0 it fails at once if the queue is full.
 */
int worker_connect(int patience_ms);

/* Returns whether anyone listens. */
bool worker_wake(void);

/* Waits until the worker sets a word of the control block. Gives up soon on one that is dead or
 * stopped, and at last on one that is only slow. */
bool worker_await(_Atomic uint32_t *word, uint32_t value);

/* Numbers the request, sends it and awaits the answer. Not for two threads at once. */
bool worker_ask(struct record *request, size_t size, const char *text);

#endif
