/* Runs the profiled command as a shell would: with the same terminal, streams and signals. */
#ifndef WICK_TOOLS_CHILD_H
#define WICK_TOOLS_CHILD_H

#include "background.h"
#include "common/error.h"
#include "util/proc.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct child {
    pid_t pid;
    int signal_fd; /* readable when child_poll has work */
    bool has_ended;
    int status;         /* as from wait */
    int64_t cpu_ns;     /* with all that it waited for */
    int64_t peak_bytes; /* resident, of the largest of those */
    bool interrupted;   /* a signal came after it had ended */

    struct background background;
    bool adopts_orphans;
    pid_list earlier_children; /* of wick, from before it began to adopt orphans */

    bool leads_job; /* alone, the command would lead the process group that wick leads */
    bool has_borrowed_terminal;
    int64_t suspended_at_ns; /* when a SIGTSTP came that no SIGCONT has followed, or 0 */
    bool got_stop_from_wick, got_stop_of_group, has_stopped_wick; /* since the last SIGCONT */
    bool is_next_continue_of_group;
    pid_t terminal_group; /* its own, if that had the terminal at a stop */

    int gate_fd;
    pid_t watcher_pid;
    int watcher_fd;
};

/* Forks a child that waits at a gate, so that its pid is known before the command starts. It gets
 * these variables on top of ours: a list of names and values that ends with NULL. If it
 * stands for the job, the signals of job control are its own, and wick stops only when it does. */
int child_prepare(struct child *child, char **argv, const char *const *variables, bool is_job,
                  struct error *error);

/* Makes wick the parent of each descendant of the command that loses its own, so that the whole
 * tree can be found later. The caller frees earlier_children. */
void child_adopt_orphans(struct child *child);

/* Lets it run. Returns 0, or the errno with which it could not. */
int child_release(struct child *child);

/* Passes on signals, and notices its end. Never blocks unless told to. It is also due now and then
 * without a signal, since none tells that the command's child waits for the terminal. */
void child_poll(struct child *child, bool block);

/* Also ends a child that was never released. */
void child_dismiss(struct child *child);

/* Returns its exit code, or dies of the signal that it died of. */
int child_mirror_status(const struct child *child);

#endif
