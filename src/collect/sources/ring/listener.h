/* Admits the processes that know the session's token. Anyone at all can connect. */
#ifndef WICK_COLLECT_SOURCES_RING_LISTENER_H
#define WICK_COLLECT_SOURCES_RING_LISTENER_H

#include "collect/file_pool.h"
#include "util/safe_open.h"
#include "wire/ring.h"
#include "wire/session_key.h"

/* The descriptors are -1 if the host sent none. They and the mapping become the receiver's. */
struct arrival {
    struct hello hello;
    struct credentials peer;
    struct ring ring;
    int root_fd, executable_fd;
};

struct caller {
    int fd;
    uid_t uid;
    int64_t since_ns;
};

struct listener {
    int fd;       /* -1 once closed */
    int epoll_fd; /* where callers that have not spoken yet are watched, with no data */
    struct file_pool *files;
    uint8_t token[TOKEN_BYTES];
    VECTOR(struct caller) callers;
    VECTOR(struct arrival) arrivals; /* heard, and not yet admitted */
};

typedef void arrival_handler(void *data, const struct arrival *arrival);

void listener_init(struct listener *listener, int fd, int epoll_fd, const struct session_key *key,
                   struct file_pool *files);

/* Accepts connections, and hears each caller that knows the token. A file that one offers goes to
 * the pool, and a process that wants to join waits for listener_admit. Never blocks. */
void listener_hear(struct listener *listener, int64_t now_ns);
void listener_admit(struct listener *listener, arrival_handler *admit, void *data);
void listener_close(struct listener *listener);

#endif
