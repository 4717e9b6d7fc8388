/* The last few periods of a recording. One thread may add to it while another reads. */
#ifndef WICK_TOP_WINDOW_H
#define WICK_TOP_WINDOW_H

#include "profile/profile.h"

#include <pthread.h>

struct window {
    pthread_mutex_t lock;
    size_t length; /* in periods */
    VECTOR(struct profile *) periods;
    _Atomic bool has_changed; /* since window_sum */
};

/* Takes over the period. */
void window_add(struct window *window, struct profile *period);

/* A new profile of all its periods, or NULL if it has none. */
struct profile *window_sum(struct window *window);

void window_free(struct window *window);

#endif
