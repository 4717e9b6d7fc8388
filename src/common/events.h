/* What a recording can measure, as --event names it. */
#ifndef WICK_COMMON_EVENTS_H
#define WICK_COMMON_EVENTS_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

enum event {
    EVENT_CPU,
    EVENT_WALL,
    EVENT_NONE, /* for a recording without ticks */
    /* Hooked: the library sees these in the program's own calls. */
    EVENT_ALLOC,
    EVENT_LIVE,
    EVENT_LOCK,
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

/* All zero is the default: CPU time alone. */
struct event_list {
    enum event ticked; /* the one that timers or perf events sample */
    int count;
    enum event chosen[4]; /* in the user's order */
};

static inline bool event_is_hooked(enum event event)
{
    return event >= EVENT_ALLOC && event <= EVENT_LOCK;
}

/* An event that is not hooked takes the place of an earlier such. */
void events_add(struct event_list *list, enum event event);

bool events_include(const struct event_list *list, enum event event);

/* The first that is hooked, or EVENT_NONE. */
enum event events_first_hooked(const struct event_list *list);

/* A perf event whose values are counts. */
struct counted_event {
    uint32_t type, config; /* as in struct perf_event_attr */
    uint32_t default_period;
    bool happens_in_kernel; /* so that it never shows in user mode */
};

const char *event_name(enum event event);

/* NULL for any other event. */
const struct counted_event *event_counted(enum event event);

/* Takes a name, or perf's alias for it. The error lists the names. */
int event_parse(const char *name, enum event *event, struct error *error);

#endif
