/* Times a runtime's waits on condition variables. Java's and Ruby's locks park a thread on one, as
 * every idle thread does too: the worker tells them apart by their stacks. */
#ifndef WICK_HOST_HOOKS_CONDITIONS_H
#define WICK_HOST_HOOKS_CONDITIONS_H

/* In the module that holds the address. */
void conditions_hook(const void *inside_vm);

/* Also times each ppoll whose first descriptor serves only to wake the thread. */
void conditions_hook_polls(const void *inside_vm, int (*is_wakeup)(int fd));

#endif
