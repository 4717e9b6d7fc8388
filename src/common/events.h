/* The perf events that --event takes besides cpu and wall. Their values are counts. */
#ifndef WICK_COMMON_EVENTS_H
#define WICK_COMMON_EVENTS_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

struct counted_event {
    const char *name;
    uint32_t type, config; /* as in struct perf_event_attr */
    uint32_t default_period;
    bool happens_in_kernel; /* so that it never shows in user mode */
};

/* By its name or perf's alias for it; or NULL. */
const struct counted_event *counted_event_named(const char *name);

/* Lists the events that there are. */
int fail_for_unknown_event(struct error *error, const char *name);

#endif
