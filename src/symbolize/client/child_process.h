/* One run of a symbolizer process, as its parent sees it. No call waits for ever on it. */
#ifndef WICK_SYMBOLIZE_CHILD_PROCESS_H
#define WICK_SYMBOLIZE_CHILD_PROCESS_H

#include "symbolize/protocol.h"
#include "symbolize/rights.h"

/* All zero is one that is not running. */
struct child_process {
    pid_t pid;
    int socket_fd;
    const struct activity *activity; /* or NULL */
    enum child_fate {
        CHILD_IS_WELL,
        CHILD_CRASHED, /* or it exited, or sent nonsense */
        CHILD_LOOPED,
        CHILD_WAS_KILLED,
        CHILD_WAS_STUCK, /* stopped, or blocked in a system call */
    } fate;

    /* The watchdog's, since the last progress: */
    int64_t next_check_ns, first_cpu_ns, last_cpu_ns;
    uint32_t checks, idle_checks;
};

/* Returns false, with errno set, if there can be no process. */
bool child_process_start(struct child_process *child, const struct rights *rights);

/* Kills and reaps it, and sets its fate if that is not known. Returns the subject that it was
 * reading, or 0. */
uint32_t child_process_end(struct child_process *child);

/* Restarts the time that it may take. */
void child_process_note_progress(struct child_process *child);

/* Both return false once it must be ended. The second appends at least a byte. */
bool child_process_send(struct child_process *child, const void *bytes, size_t size,
                        const struct fd_list *fds);
bool child_process_receive(struct child_process *child, byte_buffer *buffer);

#endif
