#include "aggregate/mailbox.h"

#include "common/macros.h"

enum { MAX_KEPT_WORDS = 1 << 18 };

void *mailbox_compose(struct mailbox *mailbox, size_t size)
{
    message_batch *draft = &mailbox->draft;
    size_t words = howmany(size, sizeof(uint64_t));
    vector_reserve(draft, draft->count + 1 + words);
    uint64_t *message = draft->items + draft->count;
    draft->count += 1 + words;
    *message = words;
    return message + 1;
}

static void swap(message_batch *a, message_batch *b)
{
    message_batch first = *a;
    *a = *b;
    *b = first;
}

void mailbox_send(struct mailbox *mailbox)
{
    message_batch *draft = &mailbox->draft, *sent = &mailbox->sent;
    if (!draft->count)
        return;
    pthread_mutex_lock(&mailbox->lock);
    if (sent->count) {
        vector_reserve(sent, sent->count + draft->count);
        memcpy(sent->items + sent->count, draft->items, draft->count * sizeof *draft->items);
        sent->count += draft->count;
    } else {
        swap(draft, sent);
    }
    draft->count = 0;
    mailbox->sent_bytes = sent->count * sizeof *sent->items;
    pthread_mutex_unlock(&mailbox->lock);
    pthread_cond_signal(&mailbox->delivered);
}

void mailbox_receive(struct mailbox *mailbox, message_batch *batch)
{
    if (batch->capacity > MAX_KEPT_WORDS) /* one backlog must not cost its memory for good */
        vector_free(batch);
    batch->count = 0;
    pthread_mutex_lock(&mailbox->lock);
    while (!mailbox->sent.count)
        pthread_cond_wait(&mailbox->delivered, &mailbox->lock);
    swap(batch, &mailbox->sent);
    mailbox->sent_bytes = 0;
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_free(struct mailbox *mailbox)
{
    vector_free(&mailbox->draft);
    vector_free(&mailbox->sent);
}
