/* The kernel gives a setuid program no rights if it is traced as it starts. */
#ifndef WICK_PTRACE_EXEC_RIGHTS_H
#define WICK_PTRACE_EXEC_RIGHTS_H

#include <stdbool.h>
#include <sys/types.h>

/* For a process in the stop of its exec. If the new program should have had rights, it is set to
 * make the exec again. Returns whether it has left that stop: the tracer must then let go, without
 * resuming it. */
bool exec_restore_rights(pid_t pid);

#endif
