#ifndef WICK_HOST_INTERPOSE_EXEC_H
#define WICK_HOST_INTERPOSE_EXEC_H

#include "host/joining/environment.h"

#include <alloca.h>

/* The environment that a new program should get in place of envp. It may be on the caller's stack,
 * since the child of a vfork cannot allocate. */
#define ENVIRONMENT_FOR_EXEC(program, envp)                                    \
    ({                                                                         \
        size_t room_ = environment_prepare_exec(&(program), envp);             \
        room_ ? environment_without_us(envp, alloca(room_)) : (char **)(envp); \
    })

/* Brackets any exec. The call names its environment new_envp. */
#define EXEC(program, envp, call)                                                             \
    ({                                                                                        \
        bool may_start_ = exec_may_start(&(program), envp);                                   \
        char **new_envp = may_start_ ? ENVIRONMENT_FOR_EXEC(program, envp) : (char **)(envp); \
        bool is_outermost_ = may_start_ && exec_begin((program).path);                        \
        int result_ = (int)(call);                                                            \
        if (is_outermost_)                                                                    \
            exec_failed();                                                                    \
        result_;                                                                              \
    })

/* Returns false for bad pointers, which are for the kernel to refuse. */
bool exec_may_start(const struct program *program, char *const *envp);

/* Does nothing if another preloaded library has come back to us from within an exec. */
bool exec_begin(const char *path);

/* Keeps errno. */
void exec_failed(void);

#endif
