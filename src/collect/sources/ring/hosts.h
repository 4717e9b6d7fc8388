/* Admits the processes that join, and reads their rings. */
#ifndef WICK_COLLECT_SOURCES_RING_HOSTS_H
#define WICK_COLLECT_SOURCES_RING_HOSTS_H

#include "collect/sources/ring/host.h"

/* Reports a hello, and begins to read its ring. */
void hosts_admit(struct hosts *hosts, const struct arrival *arrival);

/* Passes on the ring's records, and its owner's clocks. Returns how full the ring was, from 0 to 1.
 */
double host_drain(struct host *host, int64_t now_ns, bool is_last);

/* Reads the last records of a process that will write no more to its ring, if it has one. */
void host_release(const struct process *process, int64_t now_ns);

/* Frees the rings that nobody writes to, and tells a late writer to stop. */
void hosts_prune(struct hosts *hosts, int64_t now_ns);

#endif
