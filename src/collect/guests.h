/* The forked children that could not join, and write to one member's ring. */
#ifndef WICK_COLLECT_GUESTS_H
#define WICK_COLLECT_GUESTS_H

#include "util/proc.h"

struct guest {
    pid_t pid;
    int64_t start_ns; /* tells it from a later process with its pid */
};

struct guests {
    VECTOR(struct guest) list;
};

/* Also forgets those that have ended. */
void guests_add(struct guests *guests, pid_t member_pid, pid_t pid);

/* False once it has ended, or has become another program. */
bool guest_remains(const struct guest *guest);

#endif
