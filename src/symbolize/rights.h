/* The rights with which a process's files are read: never more than the process's own, nor ours. */
#ifndef WICK_SYMBOLIZE_RIGHTS_H
#define WICK_SYMBOLIZE_RIGHTS_H

#include "util/safe_open.h"

#include <stdbool.h>
#include <stdint.h>

struct rights {
    uint64_t capabilities;
    uint64_t group_count;
    uid_t uid;
    gid_t gid;
    gid_t groups[MAX_GROUP_IDS]; /* the unused ones are 0 */
};

struct rights own_rights(void);

/* Only root can become another user, so anyone else gets their own user and groups. A process that
 * has ended is taken to have had no capabilities. */
struct rights rights_of_process(const struct credentials *process);

/* Lowers the rights to those that the process has now, if it has given up a capability, as one does
 * that leaves root. Returns whether they changed. */
bool rights_follow_process(struct rights *rights, pid_t pid);

bool rights_equal(const struct rights *a, const struct rights *b);

/* Gives up for good whatever this process has beyond these rights. Returns false if it cannot. */
bool rights_assume(const struct rights *rights);

#endif
