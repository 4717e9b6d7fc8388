#ifndef WICK_HOST_SIGNAL_SAMPLE_H
#define WICK_HOST_SIGNAL_SAMPLE_H

#include "host/signal/thread.h"

/* Weighs a tick of the calling thread, walks its stack and sends the sample. */
void sample_tick(struct thread *thread, struct tick tick, void *context);

/* Sends a sample of a hooked event, with the caller's stack. It takes from the model all but the
 * thread and the frames. Needs the channel entered. */
bool sample_event(struct sample_record *model);

/* Sends the name if it has changed. It follows a walk, in which an agent may meet the thread. */
void sample_send_name(struct thread *thread, const char *kernel_name);

/* Sends the labels if they have changed. Fails if a sample would get the wrong ones. */
bool sample_send_labels(struct thread *thread);

#endif
