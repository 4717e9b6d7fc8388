/* A queue of messages of any size from one thread to another. The receiver takes them in batches,
 * and is woken only when that is worth it. */
#ifndef WICK_AGGREGATE_MAILBOX_H
#define WICK_AGGREGATE_MAILBOX_H

#include "util/vector.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Each message is its size in words, then its words. */
typedef VECTOR(uint64_t) message_batch;

struct mailbox {
    message_batch draft; /* the sender's own */
    pthread_mutex_t lock;
    pthread_cond_t delivered;
    message_batch sent;
    _Atomic size_t sent_bytes;
};

#define MAILBOX_INIT \
    ((struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .delivered = PTHREAD_COND_INITIALIZER})

/* Returns room for a message, which lasts until the next call. */
void *mailbox_compose(struct mailbox *mailbox, size_t size);

/* Hands over what has been composed. */
void mailbox_send(struct mailbox *mailbox);

/* Waits for messages, and replaces the batch with them. */
void mailbox_receive(struct mailbox *mailbox, message_batch *batch);

void mailbox_free(struct mailbox *mailbox);

#endif
