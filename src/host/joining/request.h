/* The only places where the host waits for the worker. All need the channel entered. */
#ifndef WICK_HOST_JOINING_REQUEST_H
#define WICK_HOST_JOINING_REQUEST_H

#include "common/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Waits until the worker sets a word of the control block. Gives up soon on one that is dead or
 * stopped, and at last on one that is only slow. */
bool await_worker(_Atomic uint32_t *word, uint32_t value);

/* See struct write_record. Not for two threads at once. */
int request_write(const char *path, uint16_t flags, int64_t since_ns, struct error *error);

#endif
