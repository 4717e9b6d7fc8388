/* One kernel ring for each CPU, which all our events share, read as one stream in order of time. */
#ifndef WICK_COLLECT_SOURCES_PERF_PERF_RINGS_H
#define WICK_COLLECT_SOURCES_PERF_PERF_RINGS_H

#include "collect/sources/perf/perf_plan.h"
#include "util/vector.h"

struct perf_ring {
    int cpu;
    int fd; /* readable when the ring is filling up */
    struct perf_event_mmap_page *control;
    uint64_t head, tail;
    int64_t next_ns; /* the time of the record at the tail, or INT64_MAX */
};

struct perf_rings {
    VECTOR(struct perf_ring) list;
    size_t bytes;            /* of each */
    VECTOR(uint64_t) joined; /* a record that wraps around */
};

/* Opens a ring for each CPU, as large as the limit on locked memory allows. */
int perf_rings_open(struct perf_rings *rings, const struct perf_plan *plan, struct error *error);
void perf_rings_close(struct perf_rings *rings);

typedef void perf_visitor(void *data, const struct perf_event_header *record);

/* Visits all that happened before the call. */
void perf_rings_drain(struct perf_rings *rings, perf_visitor *visit, void *data);

#endif
