/* The thread that traces one process: it seizes the process's threads, and answers their stops. */
#ifndef WICK_TRACE_STOPS_H
#define WICK_TRACE_STOPS_H

#include "trace/events.h"
#include "util/id_table.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

struct tracer {
    pid_t pid;
    int64_t interval_ns;
    enum trace_scope scope;
    pthread_t thread;
    bool has_thread;
    sem_t has_seized;
    int seize_error;
    _Atomic bool should_stop;

    pthread_mutex_t lock; /* over these three */
    enum tracer_state state;
    traced_events events;
    size_t queued_bytes;

    /* The thread's own: */
    htab_t threads;
    VECTOR(pid_t) unarmed;    /* or due for another period */
    VECTOR(int) spent_timers; /* of threads that have ended, or from before it let go */
    uint64_t call_site;
    bool is_prepared, has_own_pids, is_32_bit;
    int64_t kernel_ns; /* the process's, at the last tick */
    size_t interrupted;
    uint8_t *stack;
};

/* The thread's function. Any signal with a handler makes it look at should_stop. */
void *stops_serve(void *tracer);

#endif
