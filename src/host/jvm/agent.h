/* Makes the running recording walk Java frames. It uses neither JVMTI nor JNI, so the VM runs as it
 * would without an agent. */
#ifndef WICK_HOST_JVM_AGENT_H
#define WICK_HOST_JVM_AGENT_H

#include "host/jvm/command.h"

#include <stdbool.h>

/* On one of the VM's threads. inside_vm is any address in its library. If Java frames cannot be
 * walked, the profile gets a note that says why. */
void agent_activate(const void *inside_vm, bool is_late);

/* For a VM that is not yet set up: activates as it starts its first thread. */
void agent_await_vm(const void *inside_vm);

/* Writes what has been recorded so far to the command's file. */
int agent_write(const struct agent_command *command, struct error *error);

#endif
