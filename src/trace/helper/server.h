/* Answers the worker's requests, with a thread for each process that is traced. */
#ifndef WICK_TRACE_HELPER_SERVER_H
#define WICK_TRACE_HELPER_SERVER_H

#include <pthread.h>
#include <sys/types.h>

/* Lets go of every process while the worker is stopped, and returns once it has gone. */
void server_run(int fd, pid_t worker);

/* Starts a thread that takes no signal. Returns an error number, or 0. */
int thread_start(pthread_t *thread, void *(*function)(void *), void *data);

#endif
