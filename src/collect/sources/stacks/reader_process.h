/* One run of the reader process, as its parent sees it; see host/reader/agent.h. No call waits for
 * long on it. */
#ifndef WICK_COLLECT_SOURCES_STACKS_READER_PROCESS_H
#define WICK_COLLECT_SOURCES_STACKS_READER_PROCESS_H

#include "wire/reader.h"

#include <sys/types.h>

/* All zero is one that is not running. */
struct reader_process {
    pid_t pid;
    int socket_fd;
};

/* The descriptors stay the caller's. Returns false, with errno set, if there can be no process. */
bool reader_process_start(struct reader_process *reader, int memory_fd, const int *file_fds,
                          size_t file_count);
void reader_process_end(struct reader_process *reader);

/* One packet, of the two parts together. */
bool reader_process_send(struct reader_process *reader, const void *head, size_t head_size,
                         const void *tail, size_t tail_size);

/* Returns the packet's size, or 0 if the reader has ended or the deadline has passed. */
size_t reader_process_receive(struct reader_process *reader, void *packet, size_t room,
                              int64_t deadline_ns);

#endif
