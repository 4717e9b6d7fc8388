/* The life of a recording in the host: started by the environment, an agent or the API, and
 * followed through fork, exec and exit. */
#ifndef WICK_HOST_SESSION_SESSION_H
#define WICK_HOST_SESSION_SESSION_H

#include "common/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Joins or starts the recording that the environment asks for, the first time it is called. */
void session_start_from_environment(void);

/* Whether samples are being taken for a recording, or would be but for a pause. */
bool session_is_running(void);

/* These are what wick.h describes, and take a lock. */
int session_start(const char *options, struct error *error);
int session_stop(struct error *error);
int session_set_paused(bool paused, struct error *error);
int session_write(const char *path, struct error *error);

/* These take no lock, and keep errno. */
void session_follow_fork(bool may_open_files);
void session_report_exit(void);

/* That a process, or with 0 this one, starts a program; with no path, that it failed to. */
void session_report_exec(pid_t pid, const char *path);

/* For a process that is about to be traced: this one, or the one that has this thread. It gets no
 * more ticks, and the worker treats it like a program that never joined. */
void session_leave(void);
void session_dismiss(pid_t tid);

/* As session_leave, but for good, and gives the host its signals back. */
void session_abandon(void);

#endif
