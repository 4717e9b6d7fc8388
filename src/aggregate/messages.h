/* What aggregator.c queues and dispatch.c carries out. */
#ifndef WICK_AGGREGATE_MESSAGES_H
#define WICK_AGGREGATE_MESSAGES_H

#include "aggregate/feed.h"
#include "symbolize/rights.h"

struct image_handle {
    struct image_source source;
    struct ring ring;
    struct rights rights; /* the sender's: as last posted */

    /* The receiver's: */
    struct image *image;
    size_t index;          /* among the live images */
    bool awaits_unwinding; /* so its modules must stay as they are */
};

enum message_type {
    MESSAGE_ADD_IMAGE,
    MESSAGE_END_IMAGE,
    MESSAGE_RIGHTS,
    MESSAGE_MODULE,
    MESSAGE_DROP_FILE,
    MESSAGE_RECORD,
    MESSAGE_END_THREADS,
    MESSAGE_REPORT,
    MESSAGE_REVIEW,
    MESSAGE_NOTE,
    MESSAGE_FIGURE,
    MESSAGE_PACED_THREAD,
    MESSAGE_ANSWER,
    MESSAGE_CHECKPOINT,
    MESSAGE_WRITE,
    MESSAGE_END_PERIOD,
    MESSAGE_FINISH,
};

struct message {
    enum message_type type;
    struct image_handle *image;
    union {
        int64_t number;
        const char *refusal;
        struct module_file *file;
        struct record *unwound; /* stands for a sample that came with a copy of its stack */
    };
    uint64_t body[]; /* a record, a report, rights or a text */
};

#endif
