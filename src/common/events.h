/* What a recording can measure, as --event names it. */
#ifndef WICK_COMMON_EVENTS_H
#define WICK_COMMON_EVENTS_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

enum event {
    EVENT_CPU,
    EVENT_WALL,
    EVENT_PAGE_FAULTS,
    EVENT_MINOR_FAULTS,
    EVENT_MAJOR_FAULTS,
    EVENT_CONTEXT_SWITCHES,
    EVENT_CPU_MIGRATIONS,
    EVENT_ALIGNMENT_FAULTS,
    EVENT_EMULATION_FAULTS,
    EVENT_CYCLES,
    EVENT_REF_CYCLES,
    EVENT_INSTRUCTIONS,
    EVENT_CACHE_REFERENCES,
    EVENT_CACHE_MISSES,
    EVENT_BRANCHES,
    EVENT_BRANCH_MISSES,
    EVENT_STALLED_CYCLES_FRONTEND,
    EVENT_STALLED_CYCLES_BACKEND,
};

/* A perf event whose values are counts. */
struct counted_event {
    uint32_t type, config; /* as in struct perf_event_attr */
    uint32_t default_period;
    bool happens_in_kernel; /* so that it never shows in user mode */
};

const char *event_name(enum event event);

/* NULL for an event that measures time. */
const struct counted_event *event_counted(enum event event);

/* Takes a name, or perf's alias for it. The error lists the names. */
int event_parse(const char *name, enum event *event, struct error *error);

#endif
