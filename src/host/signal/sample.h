#ifndef WICK_HOST_SIGNAL_SAMPLE_H
#define WICK_HOST_SIGNAL_SAMPLE_H

#include "host/signal/thread.h"

/* Weighs a tick of the calling thread, walks its stack and sends the sample. */
void sample_tick(struct thread *thread, struct tick tick, void *context);

/* Sends a sample of a hooked event, with the caller's stack. It takes from the model all but the
 * thread and the frames. Needs the channel entered. */
bool sample_event(struct sample_record *model);

#endif
