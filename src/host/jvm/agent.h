/* Makes the running recording walk Java frames. That takes neither JVMTI nor JNI, so the VM runs as
 * it would without an agent. */
#ifndef WICK_HOST_JVM_AGENT_H
#define WICK_HOST_JVM_AGENT_H

#include "host/jvm/command.h"

/* In both of these, inside_vm is any address in the VM's library. If Java frames cannot be walked,
 * the profile gets a note that says why. */

/* For a recording that has started before the VM is set up. */
void agent_await_vm(const void *inside_vm);

/* Starts a recording in a running VM, from one of its threads. */
int agent_start_late(const void *inside_vm, const char *options, struct error *error);

/* Writes what has been recorded so far to the command's file. */
int agent_write(const struct agent_command *command, struct error *error);

#endif
