/* A member's threads, and the perf event that the worker keeps for each. */
#ifndef WICK_COLLECT_MEMBER_THREADS_H
#define WICK_COLLECT_MEMBER_THREADS_H

#include "collect/member.h"
#include "collect/sleepers.h"

void member_add_thread(struct member *member, const struct thread_start_record *record);
bool member_find_running(const void *member, pid_t tid, struct running_thread *running);
void member_remove_thread(struct member *member, uint32_t id);

/* Gives an event to the threads that are due one, or takes them all away if the host asks. */
void member_update_perf(struct member *member, int64_t now_ns);

/* Takes one thread's event for as long as the record asks. */
void member_pause_perf(struct member *member, const struct record *record);

void member_withdraw_perf(struct member *member);

void note_perf_refusal(struct intake *intake, const char *reason);

#endif
