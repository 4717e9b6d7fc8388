/* Makes a ring and hands it to the worker, without waiting for it. Only raw system calls, since
 * this also runs in the child of a fork. No descriptor stays open. */
#ifndef WICK_HOST_JOINING_JOIN_H
#define WICK_HOST_JOINING_JOIN_H

#include "wire/ring.h"
#include "wire/session_key.h"

#include <limits.h>

/* The least number of cells. */
enum ring_size {
    RING_FOR_TICKS = 1 << 14,
    RING_FOR_HOOKS = 1 << 16,
    RING_FOR_STACK_COPIES = 1 << 18
};

/* The key of the session that this process is in, or was in last. */
extern struct session_key session_key;

/* The private copy of the path in a struct write_record. */
extern char request_path[PATH_MAX];

/* Returns 0 or a negative errno. The ring continues the ids of previous, which may be NULL. */
int join_session(uint32_t hello_flags, enum ring_size size, const struct ring *previous,
                 struct ring *ring);

/* Sends the worker a descriptor for a module's file. */
void offer_file_to_worker(const char *path);

const char *program_name(void);
void read_process_clocks(int64_t *process_cpu_ns, int64_t *children_cpu_ns);

#endif
