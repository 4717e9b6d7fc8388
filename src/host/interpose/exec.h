#ifndef WICK_HOST_INTERPOSE_EXEC_H
#define WICK_HOST_INTERPOSE_EXEC_H

#include "host/joining/environment.h"

#include <alloca.h>

/* The environment that a new program should get in place of envp. It may be on the caller's stack,
 * since the child of a vfork cannot allocate. */
#define ENVIRONMENT_FOR_EXEC(envp)                                             \
    ({                                                                         \
        size_t room_ = environment_prepare_exec(envp);                         \
        room_ ? environment_without_us(envp, alloca(room_)) : (char **)(envp); \
    })

/* Brackets any exec. exec_failed keeps errno. */
void exec_begin(const char *path);
void exec_failed(void);

#endif
