/* A host's threads, and the perf event that the worker keeps for each. */
#ifndef WICK_COLLECT_SOURCES_RING_HOST_THREADS_H
#define WICK_COLLECT_SOURCES_RING_HOST_THREADS_H

#include "collect/sources/ring/host.h"

void host_add_thread(struct host *host, const struct thread_start_record *record);
const struct host_thread *host_find_thread(const struct host *host, pid_t tid); /* or NULL */
uint32_t host_thread_tid(const struct host *host, uint32_t id);                 /* or 0 */
void host_remove_thread(struct host *host, uint32_t id);
void host_log_tick(struct host *host, const struct sample_record *sample);

/* Gives an event to the threads that are due one, or takes them all away if the host asks. */
void host_update_perf(struct host *host, int64_t now_ns);

/* Takes one thread's event for as long as the record asks. */
void host_pause_perf(struct host *host, const struct record *record);
void host_set_perf_level(struct host *host, const struct record *record);

/* Closes the events of all its threads, and tells the host that no more ticks will come. */
void host_withdraw_perf(struct host *host);

#endif
