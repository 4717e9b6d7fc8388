/* Sets up the events that are seen in the program's own calls. Nothing is wrapped until a recording
 * asks for one, and wrappers then stay for good. */
#ifndef WICK_HOST_HOOKS_HOOKS_H
#define WICK_HOST_HOOKS_HOOKS_H

/* For a new ring, while the channel is closed. Safe in the child of a fork. */
void hooks_reset(void);

/* Once the channel is open again. Likewise safe. */
void hooks_open(void);

/* Once a recording has begun. */
void hooks_start(void);

/* Just before the process exits, or its recording is stopped. */
void hooks_exit(void);

/* A module that holds this address has been loaded since. */
void hooks_meet_module(const void *address);

#endif
