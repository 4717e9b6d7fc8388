/* Admits the processes that join, and reads their rings. */
#ifndef WICK_COLLECT_SOURCES_RING_HOSTS_H
#define WICK_COLLECT_SOURCES_RING_HOSTS_H

#include "collect/sources/ring/host.h"

arrival_handler hosts_admit;

/* Passes on the ring's records, and its owner's clocks. Returns how full it was, from 0 to 1. */
double host_drain(struct host *host, int64_t now_ns, bool is_last);

/* For a process that will write no more to its ring. */
void host_release(struct process *process, int64_t now_ns);

/* Frees the rings that nobody writes to, and tells a late writer to stop. */
void hosts_prune(struct hosts *hosts, int64_t now_ns);

#endif
