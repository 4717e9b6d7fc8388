/* Sends the texts of scripts, which may be far larger than the ring. The program never waits: a
 * text is copied, and each tick sends as much as the ring can spare. */
#ifndef WICK_HOST_NODE_SIGNAL_OUTBOX_H
#define WICK_HOST_NODE_SIGNAL_OUTBOX_H

#include "host/signal/runtime.h"

struct parcel;

/* Returns NULL if there is no room. Otherwise one of the next two must follow. */
struct parcel *outbox_pack(struct wide_text text);
void outbox_post(struct parcel *parcel, uint32_t script_id);
void outbox_discard(struct parcel *parcel);

void outbox_send_some(void);

#endif
