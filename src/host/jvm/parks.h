/* Times the waits of a JVM's threads. Monitors and java.util.concurrent both park a thread on a
 * condition variable, as every idle thread does too: the worker tells them apart by their stacks.
 */
#ifndef WICK_HOST_JVM_PARKS_H
#define WICK_HOST_JVM_PARKS_H

void parks_hook(const void *inside_vm);

#endif
