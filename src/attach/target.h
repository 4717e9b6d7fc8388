/* A running process to attach to, perhaps another user's or in a container. */
#ifndef WICK_ATTACH_TARGET_H
#define WICK_ATTACH_TARGET_H

#include "wire/session_key.h"

#include <sys/types.h>

struct target {
    pid_t pid;
    pid_t own_pid; /* in its own pid namespace */
    uid_t uid;     /* effective, as we see them */
    gid_t gid;
    int root_fd; /* its "/" */
    char name[64];
};

int target_open(struct target *target, pid_t pid, struct error *error);
void target_close(struct target *target);

/* Its /tmp, as a descriptor for openat, or -1. */
int target_open_tmp(const struct target *target);

/* Whether a mapped file's path contains the text. */
bool target_maps_file(const struct target *target, const char *text);

/* As session_key_listen, but in the target's network namespace. */
int target_listen(const struct target *target, struct session_key *key, struct error *error);

/* A path at which the target can load the library. If it cannot read ours, that is a copy in its
 * /tmp, which target_remove_copy removes. That also frees the path. */
struct library_copy {
    char *path;
    int folder_fd; /* -1 if no copy was made */
};
int target_provide_library(const struct target *target, const char *library,
                           struct library_copy *copy, struct error *error);
void target_remove_copy(const struct target *target, struct library_copy *copy);

#endif
